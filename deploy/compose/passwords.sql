-- Run by psql, once, when the Compose file's PostgreSQL first starts.
\getenv owner OWNER_PASSWORD
\getenv catalog CATALOG_PASSWORD
\getenv policy POLICY_PASSWORD
ALTER ROLE lumen_owner PASSWORD :'owner';
ALTER ROLE lumen_catalog PASSWORD :'catalog';
ALTER ROLE lumen_policy PASSWORD :'policy';
