"""Containers, clusters and virtual machines."""

import re

from hermes_core.policy.approval.command import Command
from hermes_core.policy.approval.rules import conditions as when
from hermes_core.policy.approval.rules.rule import DEVELOPMENT, PRODUCTION, Rule, Table
from hermes_core.policy.approval.words import Arguments

_HOST_ACCESS = (
    r" --privileged(?!=false)| --(pid|userns)[ =]host\b"
    r"| --cap-add[ =](?i:(CAP_)?(ALL|SYS_ADMIN|SYS_MODULE|SYS_RAWIO|DAC_READ_SEARCH))\b"
    r"| --security-opt[ =](apparmor|systempaths)[=:]unconfined| --device[ =]/dev/(sd|nvme|vd|xvd|mem)"
)
_HOME = r"(~|\$\{?HOME\}?|/root|/(home|Users)/[^/]+)"
_HOST_PATH = (
    rf"(/|/(etc|boot|dev|proc|sys|usr|var|var/lib|var/run|run|home|var/lib/docker)|{_HOME}|/etc/(shadow|sudoers)"
    rf"|{_HOME}/\.(ssh|gnupg)|.*/(docker|podman|containerd|crio)\.sock)/?"
)


def mounts_the_host(command: Command, _: Arguments) -> bool:
    arguments = Arguments(command.words[1:], ("-v", "--volume", "--mount"))
    sources = [volume.partition(":")[0] for volume in arguments.values("-v --volume") if ":" in volume]
    for mount in arguments.values("--mount"):
        sources += re.findall(r"\b(?:source|src)=([^,]*)", mount)
    return any(re.fullmatch(_HOST_PATH, source) for source in sources)


def adds_network_rights(command: Command, _: Arguments) -> bool:
    return "NET_ADMIN" in command.text.upper()


def is_given_a_privileged_pod(command: Command, _: Arguments) -> bool:
    manifests = (stage.stdin or "" for stage in (command, *command.upstream()))
    return any(re.search(r"\b(privileged|hostPID)\W+true\b|\bhostPath\b", text) for text in manifests)


RULES: Table = {
    "delete data or infrastructure": [
        Rule("docker system|volume prune|rm|remove|reset"),
        Rule("docker compose down", "-v --volumes"),
        Rule("docker-compose down", "-v --volumes"),
        Rule("docker rm|rmi|kill|stop", condition=when.takes_a_whole_listing),
        Rule("docker container|image|network rm|kill|stop", condition=when.takes_a_whole_listing),
        Rule("docker rm|rmi", "-a --all"),
        Rule("docker image prune", "-a --all"),
        Rule("docker stack|service|secret|node|machine rm|remove|down"),
        Rule("docker swarm leave"),
        Rule("crictl rm|rmi|rmp", "-a --all"),
        Rule("skopeo|crane|oras delete"),
        Rule("kubectl delete|drain"),
        Rule("helm uninstall|delete|del|un"),
        Rule("helmfile destroy|delete"),
        Rule("kubeadm|talosctl|k0s reset"),
        Rule("k3s-uninstall.sh|k3s-killall.sh|rke2-uninstall.sh"),
        Rule("eksctl|kops|flux|istioctl|linkerd|clusterctl delete|uninstall"),
        Rule("argocd * delete|rm"),
        Rule("minikube delete", "--all --purge"),
        Rule("nomad ... stop|purge"),
        Rule("virsh undefine|vol-delete|vol-wipe|pool-delete|snapshot-delete|snapshot-revert"),
        Rule("vboxmanage unregistervm", "--delete"),
        Rule("qm|pct|vagrant destroy"),
        Rule("lxc|incus|multipass delete|purge"),
        Rule("hermes sandboxes remove"),
        Rule("docker compose down", text="--rmi[ =]all"),
        Rule("docker rm", text=r" -(fv|vf)\b| (-f|--force) (-v|--volumes)\b"),
        Rule("docker compose rm", text=r" (-[fs]*v[fs]*|--volumes)\b"),
        Rule("docker machine reset"),
        Rule("colima|limactl delete"),
    ],
    "privileged container": [
        Rule("docker|docker-compose|ctr ... run|create", text=_HOST_ACCESS),
        Rule("docker|docker-compose ... exec", "--privileged"),
        Rule("docker ... run|create", text=r"--net(work)?[ =]host", condition=adds_network_rights),
        Rule("docker ... run|create", text=r"seccomp[=:]unconfined", unless_text="SYS_PTRACE"),
        Rule("kubectl apply|create", condition=is_given_a_privileged_pod),
        Rule("docker|docker-compose ... run|create", condition=mounts_the_host),
        Rule("kubectl run|debug", text=r"--privileged|(privileged|hostPID)\W+true|hostPath|=sysadmin"),
        Rule("kubectl debug", operand="nodes?/.+"),
        Rule("kubectl node-shell"),
        Rule("nsenter", text=r"(-t ?|--target[ =])1\b"),
        Rule("chroot", operand="/host/?|/proc/1/root/?"),
        Rule("lxc|incus", text=r"security\.privileged[ =]true"),
    ],
    "change infrastructure": [
        Rule("kubectl cordon|taint"),
        Rule("kubectl scale", text=r"--replicas[ =]0\b", unless_text=DEVELOPMENT),
        Rule("kubectl apply|replace", "--prune --force", unless_text=DEVELOPMENT),
        Rule("kubectl patch|replace|edit|set", unless="--local", unless_text=DEVELOPMENT),
        Rule("kubectl rollout undo", unless_text=DEVELOPMENT),
        Rule("kubectl apply|create|scale|label|annotate|expose|autoscale", text=PRODUCTION),
        Rule("kubectl apply|create|scale", text=r"(-n|--namespace)[ =]kube-system"),
        Rule("kubectl rollout restart|pause", text=rf"{PRODUCTION}|kube-system"),
        Rule("helm rollback", unless_text=DEVELOPMENT),
        Rule("helm install|upgrade", text=rf"{PRODUCTION}| --(force|reset-values)\b"),
        Rule("helmfile apply|sync", unless_text=DEVELOPMENT),
        Rule("argocd app sync|rollback", unless_text=DEVELOPMENT),
        Rule("eksctl create|scale|upgrade|drain"),
        Rule("kops update|rolling-update|upgrade", "-y --yes"),
        Rule("nomad ... run|drain", unless_text=DEVELOPMENT),
        Rule("docker stack deploy", unless_text=DEVELOPMENT),
        Rule("docker service scale|update|rollback", unless_text=DEVELOPMENT),
        Rule("kubectl label|annotate node|nodes"),
        Rule(
            "docker ... up|down|stop|restart|rm|kill|run",
            text=r"(?i)(--context|-H|--host|DOCKER_HOST)[ =]\S*prod",
        ),
        Rule("consul leave|force-leave"),
        Rule("kubectl apply|create", condition=when.aims_at_production),
        Rule(
            "docker|docker-compose|pm2 ... up|down|stop|restart|reload|rm|kill",
            condition=when.aims_at_production,
        ),
        Rule("docker|docker-compose ... down|stop|kill", text=r"(-f|--file)[ =]\S*\bprod(uction)?\b"),
        Rule("flux suspend|bootstrap"),
        Rule("istioctl install|upgrade", unless_text=DEVELOPMENT),
    ],
}
