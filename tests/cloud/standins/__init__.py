"""Loopback stand-ins for the vendors' services, which the real SDKs talk to.

They were written from each SDK's source and the vendor's documentation. They show that we use an SDK
correctly, and not how the real service behaves.
"""
