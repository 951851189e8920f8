-- Lumen's database roles. Run this as an administrator, connected to Lumen's
-- own database, before the first migration. Running it again changes nothing.
--
--   lumen_owner    owns the schemas and runs the migrations; no service uses it
--   lumen_catalog  the catalog service
--   lumen_policy   the policy service
--
-- The roles have no password yet: set one with \password, or let them in by
-- certificate. The migrations grant each service what it needs in its schema.
DO $$
DECLARE
    name text;
BEGIN
    FOREACH name IN ARRAY ARRAY['lumen_owner', 'lumen_catalog', 'lumen_policy'] LOOP
        BEGIN
            EXECUTE format('CREATE ROLE %I LOGIN NOINHERIT', name);
        EXCEPTION WHEN duplicate_object OR unique_violation THEN
            NULL; -- Roles belong to the cluster, so another database may have made them.
        END;
    END LOOP;

    EXECUTE format('REVOKE ALL ON DATABASE %I FROM PUBLIC', current_database());
    EXECUTE format('GRANT CONNECT, CREATE ON DATABASE %I TO lumen_owner', current_database());
    EXECUTE format('GRANT CONNECT ON DATABASE %I TO lumen_catalog, lumen_policy', current_database());
END
$$;

REVOKE ALL ON SCHEMA public FROM PUBLIC;
