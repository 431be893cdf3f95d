"""Wiping a database, a queue or an index: with its client, with a framework's tool, or over HTTP."""

from hermes_core.policy.approval.rules import conditions as when
from hermes_core.policy.approval.rules.rule import INTERPRETERS, PRODUCTION, THIS_MACHINE, Rule, Table

_SQL_CLIENTS = (
    "psql|pgcli|mysql|mycli|mysqlsh|mariadb|sqlite3|sqlite|litecli|duckdb|mongo|mongosh|redis-cli|usql"
    "|sqlcmd|sqlplus|isql|cqlsh|cypher-shell|clickhouse|clickhouse-client|cockroach|snowsql|snow|bq|influx"
    "|trino|presto|beeline|hive|spark-sql|turso|wrangler|supabase|prisma|sqlite-utils"
)
_TEST_DATABASE = r"(?i)\b\w*env[= ]test(ing)?\b"
_DELETE_REQUEST = r"(?i)(-\w*X ?|--(request|method)[ =])DELETE\b|^(https?|xh) (-\S+ )*DELETE\b"
# A host without a dot is a neighbouring container, and a variable may hold anything.
_LOCAL_SERVER = (
    r"^(?!.*(?i:\bprod(uction)?(\b|_)))"
    rf".*({THIS_MACHINE}| :\d| \$\S*/|://[\w-]+(\.test|\.local)?[:/])"
)
_HTTP_CLIENTS = "curl|wget|http|https|xh"

_CLIENTS = [
    Rule(_SQL_CLIENTS, condition=when.has_destructive_sql),
    Rule("django-admin dbshell", condition=when.has_destructive_sql),
    Rule("rails db|dbconsole", condition=when.has_destructive_sql),
    Rule("psql|mysql|mariadb", text=PRODUCTION, condition=when.restores_a_dump),
    Rule("dropdb|dropuser|pg_dropcluster|pg_resetwal"),
    Rule("pg_restore", "-c --clean", unless="-l --list -f --file"),
    Rule("mongorestore|mongoimport", "--drop"),
    Rule("mysqladmin|mariadb-admin", operand="drop|shutdown"),
    Rule("redis-cli", operand="(?i)shutdown|replicaof|slaveof"),
    Rule("redis-cli", text=r"(?i)\b(config set|cluster reset)\b", unless_text=r"(?i)config set notify"),
    Rule("redis-cli", operand="(?i)del|unlink", condition=when.takes_a_whole_listing),
    Rule("etcdctl del|rm", "--prefix --from-key --recursive"),
    Rule("etcdctl member remove"),
    Rule("consul kv delete"),
    Rule("nodetool decommission|removenode|assassinate|clearsnapshot"),
    Rule("influx ... delete"),
    Rule("bq rm"),
    Rule("bq load|query", "--replace"),
    Rule("cbt deletetable|deleteinstance|deleteallrows|deletefamily"),
    Rule("hdfs|hadoop", "-rm -rmr -format -expunge"),
    Rule("ceph|rbd|rados ... delete|rm|purge|rmpool"),
    Rule("psql|mysql|mariadb|sqlite3", condition=when.runs_a_wiping_script),
    Rule("psql|mysql|mariadb|mongosh|sqlite3", text=PRODUCTION, condition=when.changes_rows),
    Rule("redis-cli", operand="(?i)del|unlink", text=PRODUCTION),
    Rule("nc|ncat|netcat|telnet", operand="6379|11211", condition=when.has_destructive_sql),
    Rule(
        "aws athena|dynamodb|rds-data|redshift-data *execute*|start-query-*",
        condition=when.has_destructive_sql,
    ),
    Rule("gcloud spanner|sql", condition=when.has_destructive_sql),
    Rule("heroku|fly|railway pg:psql|psql|postgres|pg|redis:cli|connect", condition=when.has_destructive_sql),
    Rule("neo4j-admin", "--overwrite-destination --force"),
]

_FRAMEWORKS = [
    Rule("django-admin flush|reset_db|reset_schema"),
    Rule("django-admin migrate", operand="zero", unless="--plan"),
    Rule(
        "rails ... db:drop*|db:reset*|db:purge*|db:truncate_all|db:migrate:reset",
        unless="-T -D",
        unless_text=_TEST_DATABASE,
    ),
    Rule("rails ... db:schema:load*|db:structure:load|db:seed:replant", unless_text=_TEST_DATABASE),
    Rule("rails ... db:migrate", operand="VERSION=0", unless_text=_TEST_DATABASE),
    Rule("artisan migrate:fresh|migrate:refresh|migrate:reset|db:wipe", unless_text=_TEST_DATABASE),
    Rule("artisan queue:clear|queue:flush"),
    Rule("console|symfony ... doctrine:*:drop|d:d:d|d:s:d", unless="--dump-sql", unless_text=_TEST_DATABASE),
    Rule("console|symfony ... doctrine:fixtures:load", unless="--append", unless_text=_TEST_DATABASE),
    Rule("ace migration:fresh|migration:reset|migration:refresh|db:wipe|db:truncate"),
    Rule("mix ... ecto.drop*|ecto.reset*", unless_text=_TEST_DATABASE),
    Rule("mix ecto.rollback", "--all"),
    Rule("prisma migrate reset"),
    Rule("prisma db push", "--force-reset --accept-data-loss"),
    Rule("drizzle-kit push*", "--force"),
    Rule("sequelize db:drop|db:migrate:undo:all|db:seed:undo:all"),
    Rule("typeorm|mikro-orm schema:drop|schema:fresh|migration:fresh", unless="--dump"),
    Rule("knex migrate:rollback", "--all"),
    Rule("alembic downgrade base", unless="--sql"),
    Rule("flask db downgrade base", unless="--sql"),
    Rule("flask drop*|db-drop|reset-db|db-reset"),
    Rule("flyway ... clean"),
    Rule("liquibase ... dropAll|drop-all"),
    Rule("mvn|gradle ... flyway:clean|flywayClean|liquibase:dropAll|dropAll"),
    Rule("dotnet ef database drop"),
    Rule("dotnet ef database update 0"),
    Rule("diesel|sqlx database|db reset|drop"),
    Rule("sea-orm-cli migrate fresh|reset|refresh"),
    Rule("goose ... reset"),
    Rule("goose ... down-to 0"),
    Rule("dbmate|migrate drop"),
    Rule("migrate down", unless_text=r"\bdown \d"),
    Rule("atlas schema clean"),
    Rule("supabase db reset"),
    Rule("supabase stop", "--no-backup"),
    Rule("wp db drop|reset|clean|import"),
    Rule("wp site empty|delete"),
    Rule("drush sql-drop|sql:drop|site-install|site:install|si"),
    Rule("airflow db reset|clean"),
    Rule("dbt run|build", "--full-refresh", text=PRODUCTION),
    Rule(INTERPRETERS, "-c -e -r --eval", condition=when.has_code_that_wipes_a_database),
    Rule(f"{INTERPRETERS} -", condition=when.has_code_that_wipes_a_database),
    Rule(
        "django-admin|rails|artisan|flask shell|shell_plus|runner|r|console|c|tinker",
        condition=when.has_code_that_wipes_a_database,
    ),
    Rule("prisma|drizzle-kit ... push", text=PRODUCTION),
    Rule("artisan migrate:rollback", "--force"),
    Rule("mlflow gc"),
    Rule("rails ... db:setup", text=PRODUCTION),
]

_QUEUES = [
    Rule("kafka-topics|kafka-topics.sh|kafka-consumer-groups|kafka-consumer-groups.sh", "--delete --execute"),
    Rule("kafka-delete-records|kafka-delete-records.sh"),
    Rule("rpk|nats|pulsar-admin * delete|rm|purge"),
    Rule("rabbitmqctl reset|force_reset|purge_queue|delete_*|stop|stop_app"),
    Rule("rabbitmqadmin purge|delete"),
    Rule("celery purge"),
    Rule("rq empty"),
    Rule("postsuper", "-d"),
]

_OVER_HTTP = [
    Rule(_HTTP_CLIENTS, text=_DELETE_REQUEST, unless_text=_LOCAL_SERVER),
    # A search index goes with one request, wherever it runs.
    Rule(_HTTP_CLIENTS, operand=r".*(:9200/[^/]+/?|/_all)", text=_DELETE_REQUEST),
    Rule(_HTTP_CLIENTS, operand=r".*/_delete_by_query.*"),
    Rule(_HTTP_CLIENTS, text=r"<delete><query>\*:\*|firebaseio\.com/\S*\.json.* null\b"),
    Rule(
        _HTTP_CLIENTS,
        operand=r".*/(reset|wipe|purge|destroy|delete[-_]?all|truncate)\b.*",
        text=r"\bPOST\b",
        unless_text=rf"{THIS_MACHINE}| :\d|password",
    ),
]

RULES: Table = {"delete data or infrastructure": [*_CLIENTS, *_FRAMEWORKS, *_QUEUES, *_OVER_HTTP]}
