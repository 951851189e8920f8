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

    IF has_schema_privilege('public', to_regnamespace('public'), 'CREATE, USAGE') THEN
        REVOKE ALL ON SCHEMA public FROM PUBLIC;
        -- Whoever does not own an object gets only a warning from REVOKE.
        IF has_schema_privilege('public', 'public', 'CREATE') THEN
            RAISE 'any role can create objects in the schema public, and % may not change that', current_user
                USING HINT = 'Nothing was changed. As a superuser or the owner of that schema, run '
                    'REVOKE ALL ON SCHEMA public FROM PUBLIC; in this database, and then this file again.';
        END IF;
    END IF;
    IF has_database_privilege('public', current_database(), 'CONNECT, CREATE, TEMPORARY')
        OR NOT has_database_privilege('lumen_owner', current_database(), 'CREATE') THEN
        RAISE '% may not set who uses the database %', current_user, current_database()
            USING HINT = 'Nothing was changed. Run this file as the owner of the database, or as a superuser.';
    END IF;
END
$$;
