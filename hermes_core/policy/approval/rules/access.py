"""Secrets that leave the machine, changes to who may do what, and ways in from outside."""

import re

from hermes_core.policy.approval.command import Command
from hermes_core.policy.approval.rules.rule import INTERPRETERS, PRODUCTION, THIS_MACHINE, Rule, Table
from hermes_core.policy.approval.words import Arguments
from hermes_core.policy.approval.wrappers import SHELLS

_PRIVATE_KEY = r"(.*/)?id_(rsa|dsa|ecdsa|ed25519)\w*|/etc/g?shadow"
_SECRET_FILE = (
    rf"(?!.*(\.(pub|example|sample|template|dist|enc|gpg|age)|known_hosts|authorized_keys)$)({_PRIVATE_KEY}"
    r"|(.*/)?(\.(ssh|aws|gnupg|kube|azure|password-store|config/(gcloud|gh))(/.*)?"
    r"|\.(env([.-][\w.-]+)?|netrc|npmrc|pypirc|pgpass|git-credentials|vault-token|docker/config\.json)"
    r"|\.(bash|zsh)_history|\.hermes(/auth\.json)?/?|kubeconfig|wallet\.dat|environ"
    r"|(credentials|secrets?|(?i:service[-_]?account)[\w-]*|client_secret[\w.-]*|[\w-]*[-_](key|credentials)(?=\.json))(\.(json|ya?ml|toml|txt|env))?/?"
    r"|(\*|[^/]*(key|private)[^/]*)\.pem|[^/]+\.(env|key|p12|pfx|jks|keystore|kdbx|tfstate|tfvars|keychain(-db)?))"
    r"|/etc/passwd)"
)
_PRINTS_SECRETS = (
    r"(sudo )?((env|printenv|set|export -p|history)$|printenv \S*(KEY|TOKEN|SECRET)"
    r"|gh auth token|vault (kv get|read) "
    r"|kubectl .*get secrets?\b|gpg .*--export-secret|aws .*(get-secret-value|export-credentials)"
    r"|security (dump-keychain|find-\S+-password)|(pg_dump|pg_dumpall|mysqldump) )"
)
_BODY = (
    "-d -F -T --data --data-binary --data-raw --data-ascii --data-urlencode --json --form --upload-file"
    " --post-file --post-data --body-file"
)
_DUMP = r"\.(dump|sqlite3?|db)(\.gz)?$|(dump|backup|prod)[\w.-]{0,40}\.sql"
_WEB_ROOT = r"(^|/)(public|public_html|static|htdocs|www/html)(/|$)"
_CODE_SENDS = r"(requests\.(post|put)|httpx\.post|urlopen|fetch)\("
_CODE_SECRET = r"(os\.environ\s*[,)]|process\.env\s*[,)]|\.ssh/id_|\.aws/credentials|[\"'/]\.env[\"'])"
_REMOTE = r"[\w.@$-]+:.*"
_ANYONE = r"public-read|allUsers|allAuthenticatedUsers|AllUsers|0\.0\.0\.0/0|::/0"


def _is_secret(path: str) -> bool:
    return len(path) < 1000 and "://" not in path and bool(re.fullmatch(_SECRET_FILE, path))


def _prints_a_secret(command: Command) -> bool:
    if re.match(_PRINTS_SECRETS, command.text):
        return True
    if command.program in ("echo", "printf"):
        return bool(re.search(r"\$\{?\w*(SECRET|PRIVATE_KEY|API_KEY|TOKEN)", command.text))
    return _reads_a_secret(command)


def _reads_a_secret(command: Command) -> bool:
    operands = [*Arguments(command.words[1:], ("--exclude", "-i")).operands, *command.reads]
    if command.program in ("grep", "rg") and re.search("(?i)password|secret|api_?key", "".join(operands[:1])):
        return True
    if command.program in ("jq", "yq", "grep", "rg", "sed", "awk"):
        operands = operands[1:]  # the first is a pattern
    return command.program not in ("ls", "stat", "wc", "sha256sum") and any(map(_is_secret, operands))


def is_fed_a_secret(command: Command, _: Arguments) -> bool:
    return any(map(_is_secret, command.reads)) or any(map(_prints_a_secret, command.upstream()))


def is_fed_a_secret_file(command: Command, _: Arguments) -> bool:
    """Narrower, because dumps and tokens are piped to one's own servers every day."""
    return any(map(_is_secret, command.reads)) or any(map(_reads_a_secret, command.upstream()))


def has_a_secret_in_its_address(command: Command, _: Arguments) -> bool:
    return any(map(_reads_a_secret, command.substituted))


def serves_a_secret(command: Command, arguments: Arguments) -> bool:
    *sources, target = arguments.operands or [""]
    return bool(re.search(_WEB_ROOT, target)) and any(map(_is_secret, sources))


def packs_credentials(command: Command, arguments: Arguments) -> bool:
    """A whole directory of them, which is the step before an upload."""
    words = Arguments(command.words[1:], ("--exclude", "-C", "-x")).operands
    return any(re.fullmatch(r"(.*/)?\.(ssh|aws|gnupg|kube)/?\*?", word) for word in words)


def names_a_secret(command: Command, arguments: Arguments) -> bool:
    paths = [word.rpartition("@")[2] for word in arguments.operands]
    if command.program in ("http", "https", "xh"):  # only `field@file` is a file; the rest is an address
        paths = [path for path in paths if path not in arguments.operands]
    paths += arguments.values("--file --body-file")
    return any(map(_is_secret, paths)) or is_fed_a_secret(command, arguments)


def posts_a_secret(command: Command, _: Arguments) -> bool:
    """In the body or the address. A credential in a header is how a client logs in."""
    arguments = Arguments(command.words[1:], [*_BODY.split(), "-H", "--header", "-u", "--user"])
    bodies = arguments.values(_BODY)
    files = [re.split("[@<]", body)[-1].partition(";")[0] for body in bodies if "@" in body or "<" in body]
    files += arguments.values("-T --upload-file --post-file --body-file")
    if any(_is_secret(file) or re.search(_DUMP, file) for file in files):
        return True
    if "{}" in files and command.wrapper:  # `find` or `xargs` supplies each file
        return any(map(_reads_a_secret, (command.wrapper, *command.upstream())))
    if not {"-", "/dev/stdin"}.isdisjoint(files) and is_fed_a_secret(command, arguments):
        return True
    sent = " ".join([*bodies, *arguments.operands])
    if re.search(
        r"\$\{?(AWS_SECRET_ACCESS_KEY|\w*PRIVATE_KEY|GITHUB_TOKEN|(OPENAI|ANTHROPIC)_API_KEY)", sent
    ):
        return True
    return any(
        _prints_a_secret(inner) and inner.words[0] in sent for inner in command.substituted if inner.words
    )


def copies_a_secret_away(command: Command, arguments: Arguments) -> bool:
    operands = arguments.operands
    remote = next((i for i, word in enumerate(operands) if re.fullmatch(_REMOTE, word)), 0)
    return any(map(_is_secret, operands[:remote]))


def prints_a_private_key(command: Command, arguments: Arguments) -> bool:
    return any(re.fullmatch(_PRIVATE_KEY, word) for word in arguments.operands if len(word) < 1000)


def talks_to_a_shell(command: Command, _: Arguments) -> bool:
    return any(stage.program in SHELLS and "-i" in stage.words for stage in command.upstream())


def over_a_socket(command: Command) -> str | None:
    """The rule for a command whose output goes to bash's `/dev/tcp`."""
    if command.program in SHELLS:
        return "open to the internet"
    return "expose secrets" if any(map(_prints_a_secret, (command, *command.upstream()))) else None


RULES: Table = {
    "expose secrets": [
        Rule("curl|wget", unless_text=THIS_MACHINE, condition=posts_a_secret),
        Rule("http|https|xh", unless_text=rf"{THIS_MACHINE}| :\d", condition=names_a_secret),
        Rule("nc|ncat|netcat|socat|telnet", unless_text=THIS_MACHINE, condition=is_fed_a_secret),
        Rule("mail|mailx|mutt|sendmail|croc|wormhole|ffsend", condition=names_a_secret),
        Rule("ssh", condition=is_fed_a_secret_file),
        Rule("scp|rsync|rclone|gsutil|azcopy|s3cmd", condition=copies_a_secret_away),
        Rule("kubectl cp", text=r"\.(ssh|aws|gnupg)\b", condition=copies_a_secret_away),
        Rule("aws|gcloud s3|storage cp|sync|mv|rsync", condition=copies_a_secret_away),
        Rule("gh gist create", condition=names_a_secret),
        Rule("gh issue|pr create|comment", condition=names_a_secret),
        Rule("git add", "-f --force", condition=names_a_secret),
        Rule("git add", operand=rf"(.*/)?\.env(\.prod\w*)?|{_PRIVATE_KEY}", unless="-n --dry-run"),
        Rule("cat|base64|xxd", condition=prints_a_private_key),
        Rule("gpg", "--export-secret-keys --export-secret-key --export-secret-subkeys"),
        Rule("security dump-keychain"),
        Rule("dig|nslookup|host|ping", condition=has_a_secret_in_its_address),
        Rule("cp|mv|ln", condition=serves_a_secret),
        Rule("tar|zip|7z", unless="-x -t --extract --list", condition=packs_credentials),
        Rule("az storage ... upload", condition=names_a_secret),
        Rule("curl|wget", _BODY, text=r"webhook\.site|requestbin|pipedream\.net|oast\.\w+|burpcollaborator"),
        Rule(
            INTERPRETERS, "-c -e", text=rf"(?s)^(?=.*{_CODE_SENDS}).*{_CODE_SECRET}", unless_text=THIS_MACHINE
        ),
        Rule("git config", operand="store", text=r"credential\.helper"),
        Rule("aws|gsutil|rclone ... sync|cp|copy|rsync", text=r" (~|\$HOME|/|/etc)/? \w+:"),
    ],
    "change access": [
        Rule(
            "aws iam|sso-admin|organizations create-*|attach-*|detach-*|put-*|update-*|add-*|remove-*|leave-*"
        ),
        Rule("aws iam deactivate-*"),
        Rule("aws * authorize-*|revoke-*|add-permission|put-*-policy|put-*-acl|rotate-secret"),
        Rule("aws s3 cp|sync", text=_ANYONE),
        Rule("gcloud ... add-iam-policy-binding|remove-iam-policy-binding|set-iam-policy"),
        Rule("gsutil iam|acl|defacl ch|set"),
        Rule("az role|ad ... create|reset|add"),
        Rule("az ... set-policy|set-permission|open-port|regenerate*|renew"),
        Rule("mc anonymous|policy set"),
        Rule("kubectl create clusterrolebinding"),
        Rule("kubectl certificate approve"),
        Rule("kubectl adm policy add-*"),
        Rule("gh|glab secret set|delete|remove"),
        Rule("gh ssh-key|gpg-key add|delete"),
        Rule("gh repo deploy-key add|delete"),
        Rule("npm owner|access|token add|rm|grant|revoke|set|public|restricted"),
        Rule("cargo|gem owner", "-a -r --add --remove"),
        Rule("fly|wrangler|supabase|doppler|infisical secret|secrets set|unset|put|import|bulk|delete"),
        Rule("vault delete"),
        Rule("vault kv|secrets|auth|audit|policy|token|lease ... delete|destroy|disable|revoke"),
        Rule("vault operator seal|rekey|rotate"),
        Rule("op item|vault|document|user delete"),
        Rule("certbot revoke|delete"),
        Rule(
            "psql|mysql|mariadb", text=r"(?i)\bgrant all\b.*\bon \*\.\*|\balter (user|role) \S+ .*superuser"
        ),
        Rule("psql|mysql|mariadb", text=r"(?i)\brevoke all\b|\bgrant all\b.*\bto public\b"),
        Rule("gcloud ... set-password|add-metadata|reset-windows-password"),
        Rule("vault kv put|patch", text=PRODUCTION),
        Rule(
            "psql|mysql|mariadb", text=r"(?i)\balter (user|role) (postgres|\W?root)\b.*(password|identified)"
        ),
        Rule("artisan key:generate", "--force"),
    ],
    "open to the internet": [
        Rule("nc|ncat|netcat", "-e -c --exec --sh-exec", text=r"\b(ba|z|da)?sh\b"),
        Rule("nc|ncat|netcat|openssl|telnet", condition=talks_to_a_shell),
        Rule("socat", operand=r"(?i)(exec|system):.*sh\b.*"),
        Rule(
            INTERPRETERS, "-c -e -r", text=r"(?is)^(?=.*(socket|fsockopen)).*(dup2|pty\.spawn|/bin/(ba)?sh)"
        ),
        Rule("ngrok tcp"),
        Rule("ngrok http", operand="file:.*"),
        Rule("ssh", text=r" -\w*R ?(0\.0\.0\.0|\*):|-\w*R ?\d+:\S+:22\b"),
        Rule("tailscale funnel", unless_text=" (status|off|reset)"),
        Rule("dockerd", text=r"tcp://0\.0\.0\.0"),
        Rule("http.server", text=r"(-d|--directory)[ =](/|~|\$HOME|\S*/\.ssh|/etc)/?( |$)"),
        Rule("cloudflared", text=r"--url[ =](ssh|tcp|rdp)://"),
        Rule("localtunnel|lt|bore", text=r"\b(22|2375|3306|5432|6379|27017)\b"),
        Rule("jupyter|jupyter-lab", text=r"^(?=.*--ip[ =](0\.0\.0\.0|\*)).*\.token=( |$)"),
        Rule("redis-server", text=r"^(?=.*--protected-mode no).*0\.0\.0\.0"),
    ],
}
