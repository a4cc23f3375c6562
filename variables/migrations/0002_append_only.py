from django.db import migrations

# The arguments name the columns that may change, and only in a transaction that seals secrets.
GUARD = """
CREATE FUNCTION variables_append_only() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP = 'UPDATE' AND current_setting('etlvars.sealing', true) = 'on' THEN
        IF to_jsonb(NEW) - TG_ARGV = to_jsonb(OLD) - TG_ARGV AND coalesce(to_jsonb(NEW) -> 'sealed', 'true') = 'true' THEN
            RETURN NEW;
        END IF;
    END IF;
    RAISE EXCEPTION '% is append-only', TG_TABLE_NAME USING ERRCODE = 'integrity_constraint_violation';
END $$
"""
TABLES = {
    "variables_entry": "'value', 'sealed', 'reason'",
    "variables_revision": "'default_value', 'sealed', 'reason'",
    "variables_event": "'before', 'after', 'reason'",
}
TRIGGERS = [
    statement
    for table, columns in TABLES.items()
    for statement in (
        f"CREATE TRIGGER append_only BEFORE UPDATE OR DELETE ON {table} FOR EACH ROW EXECUTE FUNCTION variables_append_only({columns})",
        f"CREATE TRIGGER never_emptied BEFORE TRUNCATE ON {table} EXECUTE FUNCTION variables_append_only()",
    )
]


class Migration(migrations.Migration):
    dependencies = [("variables", "0001_initial")]
    operations = [migrations.RunSQL([GUARD, *TRIGGERS], "DROP FUNCTION variables_append_only CASCADE")]
