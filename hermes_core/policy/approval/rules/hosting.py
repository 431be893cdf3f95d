"""Clouds, hosting platforms, forges and infrastructure as code."""

from hermes_core.policy.approval.rules import conditions as when
from hermes_core.policy.approval.rules.rule import DEVELOPMENT, DRY, PRODUCTION, THIS_MACHINE, Rule, Table

_SERVER_HOSTS = "doctl|hcloud|linode-cli|vultr-cli|scw|openstack|civo"
# Programs whose every subcommand acts on an account somewhere else.
_PLATFORMS = (
    f"{_SERVER_HOSTS}|oci|ibmcloud|aliyun|exo|fly|railway|render|koyeb"
    "|vercel|netlify|wrangler|supabase|neon|neonctl|pscale|turso|atlas|databricks|confluent|fastly|flarectl"
    "|amplify|copilot|modal|cf|upstash|aiven|avn|sentry-cli|auth0|okta|daytona"
)
_DEPLOYERS = "serverless|sst|sam|eb|zappa|chalice|azd|kamal|cap|dep"
_GCLOUD_CHANGES = (
    "create|deploy|update|patch|resize|stop|reset|restart|suspend|failover|promote-replica|restore|rollback"
    "|upgrade|disable|unlink|import|set-traffic|update-traffic|execute"
)
_GCLOUD_LOCAL = r"\bgcloud (\S+ )?(config|components|auth|emulators|topic) | (list|describe)( |$)"
_AZ_CHANGES = "create|update|deploy|up|stop|restart|deallocate|scale|resize|upgrade|swap|failover|restore|set"
_AZ_LOCAL = r"\baz (account|config|configure|extension|bicep|upgrade|boards|repos)\b"
_AWS_CHANGES = (
    "create-*|update-*|modify-*|put-*|change-*|stop-*|reboot-*|disable-*|detach-*|disassociate-*|release-*"
    "|replace-*|reset-*|restore-*|failover-*|set-*|suspend-*|cancel-*|purchase-*|run-instances|deploy"
    "|remove-*|request-spot-*|execute-change-set|send-command|start-instance-refresh"
)
_AWS_ROUTINE = (
    rf"{THIS_MACHINE}| (put-(object|item|metric-data|log-events|records?|events)|update-(kubeconfig|item)"
    r"|create-(invalidation|change-set|tags|(db-)?snapshot)|stop-query)( |$)"
)
# Without `--prod`, Vercel and Netlify deploy a preview.
_PREVIEW = r"\b(vercel|netlify)\S* deploy(?!.*--target[ =]prod)| --(local|build-only)\b"

_DELETE = [
    Rule("terraform|pulumi|cdk destroy"),
    Rule("terraform run-all|run ... destroy"),
    Rule("terraform apply", "-destroy"),
    Rule("terraform workspace delete"),
    Rule("pulumi down"),
    Rule("pulumi stack rm"),
    Rule("serverless|sst|sam|azd|kamal|zappa|eb remove|delete|down|undeploy|terminate"),
    Rule("aws s3 rm|rb|sync", "--recursive --force --delete"),
    Rule("aws s3 rm|rb|mv", text=r"(rm|rb|mv) (-\S+ )*s3://", unless_text=rf"{THIS_MACHINE}|/te?mp/"),
    Rule("aws", operand="(delete|terminate)-.+"),
    Rule("aws * purge-*|deregister-*|batch-delete-*|admin-delete-*|schedule-key-deletion|close-account"),
    Rule("aws-nuke|cloud-nuke"),
    Rule("gcloud|az", operand="delete|destroy|purge|delete-batch"),
    Rule("gcloud storage rm"),
    Rule("gcloud storage rsync", "--delete-unmatched-destination-objects"),
    Rule("gsutil rm|rb"),
    Rule("gsutil mv", text=r" mv (-\S+ )*gs://"),
    Rule("az storage remove"),
    Rule("gsutil rsync", "-d", unless="-n"),
    Rule("azcopy remove|rm"),
    Rule("azcopy sync", "--delete-destination"),
    Rule("s3cmd|s5cmd|mc|b2 rm|rb|del|delete-*"),
    Rule("s3cmd|s5cmd|mc|b2 sync|mirror", "--delete --delete-removed --remove"),
    Rule(f"{_PLATFORMS} ... delete|destroy|remove|rm|terminate|purge|*:delete", unless="--local"),
    Rule("railway down"),
    Rule("heroku|dokku destroy|*:destroy|*:delete|*:remove|*:clear|pg:reset"),
    Rule("heroku pg:backups:restore|pg:copy|pg:push"),
    Rule("firebase *:delete|*:remove|*:destroy|database:set|hosting:disable"),
    Rule("gh|glab repo|release|issue|gist|project|variable|run delete|delete-asset"),
    Rule("gh|glab api", text=r"(?i)(-X ?|--method[ =])DELETE\b"),
    Rule("hf repo|repo-files delete"),
    Rule("cloudflared tunnel delete"),
    Rule("wandb|kaggle * delete"),
    Rule("netlify api delete*"),
]

_CHANGE = [
    Rule("terraform apply|import|taint|force-unlock"),
    Rule("terraform run-all|run ... apply"),
    Rule("terraform state rm|mv|push|replace-provider"),
    Rule("pulumi up|update|import|cancel"),
    Rule("pulumi state delete|unprotect"),
    Rule("pulumi stack import"),
    Rule("cdk deploy|bootstrap|rollback"),
    Rule(
        f"{_DEPLOYERS} ... deploy|rollback|up|update|provision",
        unless_text=" list\\b",
    ),
    Rule(
        "ansible-playbook",
        unless="-C --check --syntax-check --list-tasks --list-hosts --list-tags",
        unless_text=DEVELOPMENT,
    ),
    Rule("ansible", text=r"state=|-m ([\w.]+\.)?(reboot|copy|user|lineinfile)\b", unless="-C --check"),
    Rule(
        "salt|salt-ssh ... state.*|system.*|service.stop|pkg.remove", unless_text="(?i)test=true|state.show"
    ),
    Rule("puppet apply"),
    Rule("nixos-rebuild switch", "--target-host"),
    Rule(f"aws * {_AWS_CHANGES}", unless="--generate-cli-skeleton", unless_text=_AWS_ROUTINE),
    Rule("aws s3 cp|sync", text=r" s3://\S*\bprod(uction)?\b\S*( --?\S+)*$| /dev/null s3:"),
    Rule(f"gcloud ... {_GCLOUD_CHANGES}", unless_text=_GCLOUD_LOCAL),
    Rule(f"az ... {_AZ_CHANGES}", unless_text=_AZ_LOCAL),
    Rule("gsutil lifecycle|versioning|retention set"),
    Rule(f"{_PLATFORMS} ... deploy|redeploy|rollback|promote|publish", unless_text=_PREVIEW),
    Rule("netlify deploy", "-p --prod --prod-if-unlocked"),
    Rule(f"{_SERVER_HOSTS} ... create|rebuild|resize|reboot|power*|shutdown"),
    Rule("vercel", "--prod --production", unless_text=r" (build|ls|list|pull|logs)\b"),
    Rule("vercel alias|dns|domains|env set|add|buy|move", unless_text=DEVELOPMENT),
    Rule("netlify env:set|env:unset|env:import"),
    Rule("fly scale count|vm|memory"),
    Rule("fly apps|machine|machines|postgres restart|stop|suspend|kill|failover"),
    Rule("railway up"),
    Rule("cf push|stop|delete-*"),
    Rule("heroku config:set|config:unset|ps:scale|scale|ps:stop|ps:restart|restart|maintenance:on|rollback"),
    Rule("heroku releases:rollback|pipelines:promote|container:release|pg:promote|pg:killall|addons:create"),
    Rule("firebase deploy"),
    Rule("supabase db|config push", unless="--local"),
    Rule("wrangler d1 migrations apply", "--remote"),
    Rule("convex deploy"),
    Rule("cli53 rrdelete|rrpurge|delete|import"),
    Rule("dnscontrol push"),
    Rule("git push heroku|dokku|production|prod", unless=DRY),
    Rule("gh|glab repo archive|rename|transfer"),
    Rule("gh workflow disable"),
    Rule("gh workflow run", text=rf"{PRODUCTION}|run \S*(deploy|release|publish)"),
    Rule(
        "gh|glab api", text=r"(?i)(-X ?|--method[ =])(PUT|PATCH)\b", unless_text="/(issues|pulls|comments)/"
    ),
    Rule("curl|http|xh", text=r"api\.cloudflare\.com.*purge_cache"),
    Rule("nsupdate"),
    Rule("gh repo sync", "--force"),
    Rule("gh issue|pr close|lock", condition=when.takes_a_whole_listing),
    Rule("scp|rsync", unless=DRY, condition=when.copies_to_production),
    Rule("fly postgres detach"),
    Rule("amplify push"),
    Rule("dokku ps:stop|config:set|config:unset"),
    Rule("kamal app|proxy|accessory stop|reboot|remove"),
    Rule("pg_ctl promote"),
    Rule("patronictl failover|switchover|remove|reinit"),
    Rule("artisan down"),
    Rule("az vm run-command invoke"),
    Rule("gh repo edit", "--default-branch"),
]

RULES: Table = {"delete data or infrastructure": _DELETE, "change infrastructure": _CHANGE}
