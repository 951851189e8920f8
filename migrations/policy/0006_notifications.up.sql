-- Each webhook's place in the audit log. The webhooks themselves are in the console's file.
CREATE TABLE webhooks (
    name          text COLLATE "C" PRIMARY KEY,
    after_id      bigint NOT NULL, -- every event up to this one is delivered, or is not for it
    claim_id      text NOT NULL DEFAULT '',
    not_before    timestamptz NOT NULL DEFAULT 'epoch', -- the end of a claim or of a pause
    checkpoint_at timestamptz NOT NULL DEFAULT 'epoch',
    failures      integer NOT NULL DEFAULT 0,
    failure       text NOT NULL DEFAULT ''
) WITH (fillfactor = 30);

GRANT SELECT, INSERT, UPDATE ON webhooks TO lumen_policy;
