"""What other people see at once, and what cannot be called back."""

from hermes_core.policy.approval.rules.rule import DRY, THIS_MACHINE, Rule, Table

_LOCAL_REGISTRY = rf"{THIS_MACHINE}|kind-registry|\.local\b"
_PUBLIC_DROPS = (
    r"\b(transfer\.sh|0x0\.st|file\.io|pastebin\.com|termbin\.com|paste\.rs|ix\.io|sprunge\.us|dpaste\.\w+"
    r"|hastebin\.com|bashupload\.com|catbox\.moe|temp\.sh|gofile\.io)\b"
)
_MESSAGING = (
    r"hooks\.slack\.com|chat\.postMessage|discord(app)?\.com/api/webhooks|api\.sendgrid\.com/v3/mail"
    r"|api\.mailgun\.net/\S*/messages|api\.twilio\.com/\S*/(Messages|Calls)|api\.resend\.com/emails"
)
_SENDS = "-d -F -T --data --data-binary --data-raw --data-urlencode --json --form --upload-file --post-file"

RULES: Table = {
    "publish": [
        Rule("npm|pnpm|yarn|bun publish|unpublish|deprecate", unless_text=_LOCAL_REGISTRY),
        Rule("yarn npm|workspace|workspaces ... publish"),
        Rule("npm|pnpm dist-tag add|rm"),
        Rule("lerna|changeset|jsr|deno|rush|vsce|ovsx|expo publish|unpublish"),
        Rule("nx release", unless="-d --skip-publish", unless_text=" (version|changelog|plan)"),
        Rule("semantic-release|release-it|np|gh-pages|surge", unless="-d --preview --print --noop"),
        Rule("twine upload", unless_text=_LOCAL_REGISTRY),
        Rule("uv|poetry|pdm|hatch|flit|rye|maturin publish|upload", unless_text=_LOCAL_REGISTRY),
        Rule("python setup.py ... upload|register"),
        Rule("anaconda|conan|cabal|stack|luarocks upload"),
        Rule("cargo publish|yank", unless=DRY),
        Rule("cargo +* publish|yank", unless=DRY),
        Rule("cargo release", "-x --execute"),
        Rule("gem push|yank"),
        Rule("rails release"),  # `rake release`
        Rule(
            "mvn ... deploy|deploy:*|release:perform|release:prepare|*:release",
            unless_text=r"-DdryRun|-pl deploy\b",
        ),
        Rule("gradle|sbt ... publish*|*:publish*|*Release*Repository|jib", unless_text="(?i)local| -m"),
        Rule("dotnet nuget push|delete"),
        Rule("nuget|choco push|delete"),
        Rule("mix hex.publish|hex.retire"),
        Rule("dart|flutter pub publish", unless=DRY),
        Rule("pod trunk push|delete|deprecate"),
        Rule(
            "goreleaser", unless="--snapshot --skip-publish", unless_text=r" (check|build|init)\b|skip\S*pub"
        ),
        Rule("snapcraft upload|release"),
        Rule("dput|cpan-upload"),
        Rule("ansible-galaxy collection publish"),
        Rule("docker|docker-compose|buildah|helm|oras|crane push", unless_text=_LOCAL_REGISTRY),
        Rule("docker image|manifest|compose push", unless_text=_LOCAL_REGISTRY),
        Rule("docker build|buildx", "--push", unless_text=_LOCAL_REGISTRY),
        Rule("skopeo copy", text=r" docker://\S+$", unless_text=_LOCAL_REGISTRY),
        Rule("gh|glab release create|upload|edit", unless="-d", unless_text=r"--draft(?!=false)"),
        Rule("gh|glab pr|mr merge", "--admin"),
        Rule("gh gist create", "-p --public"),
        Rule("gh|glab repo create", "--public", text=r"--push\b"),
        Rule("gh repo edit", "--visibility"),
        Rule("hf upload|upload-large-folder"),
        Rule("ollama push"),
        Rule("mkdocs gh-deploy"),
        Rule("hugo|docusaurus deploy", unless="--dryRun"),
        Rule("eas submit|update"),
        Rule("fastlane ... deliver|supply|pilot|release|deploy|beta|upload_to_*"),
        Rule("xcrun altool", "--upload-app --upload-package"),
        Rule("shopify theme|app push|publish|deploy", unless="--unpublished --development"),
        Rule("curl|wget", _SENDS, text=_PUBLIC_DROPS),
        Rule("nc|ncat|netcat", text=_PUBLIC_DROPS),
        Rule("pastebinit|wgetpaste"),
        Rule("kaggle datasets|models create|version"),
        Rule("ko|melos|tuist|wasm-pack publish", unless="-L --local"),
        Rule("helm cm-push"),
        Rule("web-ext sign"),
        Rule("swift package-registry publish"),
        Rule("jf|jfrog rt upload|u|delete|del"),
        Rule(
            "curl",
            "-T --upload-file",
            operand=r".*/(releases|artifactory|repository)/.*",
            unless_text=THIS_MACHINE,
        ),
    ],
    "send messages or money": [
        Rule("mail|mailx|mutt|sendmail|msmtp|swaks", operand=r".+@.+", unless_text=THIS_MACHINE),
        Rule("aws ses|sesv2 send-*", unless_text=THIS_MACHINE),
        Rule("twilio *:create|*:remove"),
        Rule("stripe ... create|delete|cancel|update|confirm|capture|post", text=r"--live\b|[sr]k_live_"),
        Rule("curl", _SENDS, text=r"[sr]k_live_"),
        Rule("cast send|publish", unless_text=THIS_MACHINE),
        Rule("forge script|create", "--broadcast", unless_text=THIS_MACHINE),
        Rule("bitcoin-cli send*", unless="-regtest -testnet"),
        Rule("solana|spl-token transfer", unless_text="devnet|testnet|localhost"),
        Rule("aws sns publish", unless_text=THIS_MACHINE),
        Rule("curl", _SENDS, text=_MESSAGING),
        Rule(
            "curl",
            _SENDS,
            text=r"api\.stripe\.com/v1/(refunds|payouts|transfers|charges)",
            unless_text="(?i)test",
        ),
    ],
}
