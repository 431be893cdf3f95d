DEFAULT_SANDBOX_IMAGE = "nousresearch/hermes-sandbox:desktop"
