"""The table of dangerous commands, by topic. Writes to sensitive files are in `places.PLACES`.

The first row that matches names the danger. Allowlists hold those names, so a name never changes.
"""

from hermes_core.policy.approval.rules import access, containers, databases, hosting, machine, publishing
from hermes_core.policy.approval.rules.rule import Rule, Table


def _merged(*tables: Table) -> Table:
    merged: Table = {}
    for table in tables:
        for name, rules in table.items():
            merged.setdefault(name, []).extend(rules)
    merged["change infrastructure"] = merged.pop("change infrastructure")  # the broadest rows go last
    return merged


RULES = _merged(
    machine.RULES, databases.RULES, containers.RULES, access.RULES, hosting.RULES, publishing.RULES
)

# Other names of a program, among them its package and its module.
ALIASES = {
    alias: program
    for program, aliases in {
        "aws": "awscli",
        "cdk": "aws-cdk cdktf",
        "django-admin": "manage.py django django-admin.py",
        "docker": "podman nerdctl finch",
        "docker-compose": "podman-compose",
        "eas": "eas-cli",
        "firebase": "firebase-tools",
        "fly": "flyctl",
        "gradle": "gradlew",
        "hermes": "hermes-terminal hermes_terminal hermes_core hermes_core.cli hermes_core.__main__"
        " hermes-agent hermes_cli hermes_cli.main",
        "hf": "huggingface-cli",
        "kubectl": "oc k kubecolor",
        "mvn": "mvnw",
        "netlify": "netlify-cli ntl",
        "rails": "rake",
        "redis-cli": "valkey-cli keydb-cli",
        "sequelize": "sequelize-cli",
        "serverless": "sls",
        "terraform": "tofu terragrunt",
        "typeorm": "typeorm-ts-node-commonjs typeorm-ts-node-esm",
        "vault": "bao",
        "vercel": "vc",
        "wrangler": "wrangler2",
    }.items()
    for alias in aliases.split()
}

# Options that take a value, which would otherwise be read as an operand or as more options.
VALUED_OPTIONS = {
    "aws": "--profile --region --query --output",
    "docker": "-H --host --context -f --file -p",
    "docker-compose": "-f --file -p",
    "gh": "-R --repo -t --title -b --body",
    "git": "-C -c -m -b -e --git-dir --work-tree",
    "helm": "-n --namespace --kube-context",
    "hermes": "--profile --set",
    "kubectl": "-n --namespace --context --kubeconfig",
    "make": "-C -f",
    "pkill": "-u -U -P",
    "rsync": "-e --exclude --include --exclude-from",
    "scp": "-i -P -o -F -J",
    "systemctl": "-H -M",
    "truncate": "-s --size -r",
    "vercel": "-t --token -S --scope --cwd --target -e --env",
}

__all__ = ["ALIASES", "RULES", "VALUED_OPTIONS", "Rule"]
