-- A database as a Berth with two migration steps left it. Never bring it up to date.
CREATE TABLE secrets (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE api_keys (hash TEXT PRIMARY KEY, created_at BIGINT NOT NULL);
CREATE TABLE receipts (
  key TEXT PRIMARY KEY, request TEXT NOT NULL, answer TEXT NOT NULL,
  expires_at BIGINT NOT NULL);
CREATE INDEX receipts_by_expiry ON receipts (expires_at);
CREATE TABLE templates (name TEXT PRIMARY KEY, network_policy TEXT);
CREATE TABLE template_releases (
  name TEXT NOT NULL, digest TEXT NOT NULL, default_user TEXT NOT NULL,
  created_at BIGINT NOT NULL, PRIMARY KEY (name, digest));
CREATE TABLE template_tags (
  name TEXT NOT NULL, tag TEXT NOT NULL, digest TEXT NOT NULL, PRIMARY KEY (name, tag),
  FOREIGN KEY (name, digest) REFERENCES template_releases);
CREATE TABLE sandboxes (
  id TEXT PRIMARY KEY, template TEXT NOT NULL, name TEXT, metadata TEXT,
  environment TEXT NOT NULL, vcpu INTEGER NOT NULL, memory_mib INTEGER NOT NULL,
  disk_mib INTEGER NOT NULL, created_at BIGINT NOT NULL, state TEXT NOT NULL,
  template_digest TEXT, default_user TEXT, runtime TEXT, accelerator TEXT,
  failure_reason TEXT, failure_message TEXT, updated_at BIGINT NOT NULL,
  snapshot_id TEXT, parent_id TEXT, generation BIGINT NOT NULL DEFAULT 0,
  displaced INTEGER NOT NULL DEFAULT 0, idle_policy TEXT NOT NULL,
  accessed_at BIGINT NOT NULL, commanded_at BIGINT NOT NULL, guest_busy_at BIGINT,
  attended INTEGER, sampled_at BIGINT, sampled_cpu BIGINT, sampled_network BIGINT,
  snapshot_interval BIGINT, snapshots_retained INTEGER, snapshot_due_at BIGINT,
  due_at BIGINT NOT NULL DEFAULT 9223372036854775807,
  egress_profiles TEXT, network_policy TEXT);
CREATE INDEX sandboxes_by_due_time ON sandboxes (due_at);
CREATE INDEX sandboxes_by_state ON sandboxes (state);
CREATE TABLE snapshots (
  id TEXT PRIMARY KEY, sandbox_id TEXT NOT NULL, state TEXT NOT NULL, tier TEXT NOT NULL,
  label TEXT NOT NULL, created_at BIGINT NOT NULL, template TEXT NOT NULL,
  template_digest TEXT, default_user TEXT, vcpu INTEGER NOT NULL,
  memory_mib INTEGER NOT NULL, disk_mib INTEGER NOT NULL, environment TEXT NOT NULL,
  size_bytes BIGINT, clean INTEGER, failure_reason TEXT,
  egress_profiles TEXT, network_policy TEXT);
CREATE INDEX snapshots_by_sandbox ON snapshots (sandbox_id, id);
CREATE INDEX snapshots_by_state ON snapshots (state, tier);
CREATE TABLE operations (
  position INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, kind TEXT NOT NULL,
  sandbox_id TEXT NOT NULL, created_at BIGINT NOT NULL, state TEXT NOT NULL,
  cause TEXT NOT NULL, snapshot_id TEXT NOT NULL, children INTEGER NOT NULL,
  from_state TEXT, attempts INTEGER NOT NULL DEFAULT 0, outcome TEXT,
  already_completed INTEGER NOT NULL DEFAULT 0, failure TEXT,
  started_at BIGINT NOT NULL DEFAULT 0, completed_at BIGINT NOT NULL DEFAULT 0,
  updated_at BIGINT NOT NULL, not_before BIGINT NOT NULL DEFAULT 0);
CREATE INDEX operations_by_completion ON operations (completed_at, sandbox_id, position);
CREATE INDEX operations_queued ON operations (not_before, position) WHERE state = 'queued';
CREATE TABLE operation_events (
  position INTEGER PRIMARY KEY AUTOINCREMENT,
  operation_id TEXT NOT NULL REFERENCES operations (id) ON DELETE CASCADE,
  sequence INTEGER NOT NULL, sandbox_id TEXT NOT NULL, state TEXT NOT NULL,
  sandbox_state TEXT NOT NULL, failure TEXT, created_at BIGINT NOT NULL,
  UNIQUE (operation_id, sequence));
CREATE INDEX operation_events_by_sandbox ON operation_events (sandbox_id, position);
CREATE TABLE changes (
  operation_id TEXT PRIMARY KEY REFERENCES operations (id) ON DELETE CASCADE,
  metadata TEXT, vcpu INTEGER, memory_mib INTEGER, disk_mib INTEGER, idle_policy TEXT,
  snapshot_interval BIGINT, snapshots_retained INTEGER,
  sets_network INTEGER, network_policy TEXT);
CREATE TABLE sessions (
  id TEXT PRIMARY KEY, sandbox_id TEXT NOT NULL REFERENCES sandboxes ON DELETE CASCADE,
  process_id TEXT NOT NULL, token_hash TEXT NOT NULL, started INTEGER NOT NULL,
  rewound INTEGER NOT NULL DEFAULT 0, token_expires_at BIGINT NOT NULL,
  created_at BIGINT NOT NULL, expires_at BIGINT NOT NULL,
  arguments TEXT, environment TEXT, directory TEXT, run_as TEXT, timeout BIGINT);
CREATE INDEX sessions_by_sandbox ON sessions (sandbox_id, started);
CREATE UNIQUE INDEX sessions_by_process ON sessions (sandbox_id, process_id);
CREATE INDEX sessions_by_expiry ON sessions (expires_at) WHERE started = 0;
CREATE TABLE reserve (filler BLOB);
CREATE TABLE credentials (
  id TEXT PRIMARY KEY, provider TEXT NOT NULL, name TEXT UNIQUE, arn TEXT, sealed TEXT,
  created_at BIGINT NOT NULL, updated_at BIGINT NOT NULL);
CREATE TABLE credential_holders (
  credential_id TEXT NOT NULL REFERENCES credentials,
  sandbox_id TEXT NOT NULL REFERENCES sandboxes ON DELETE CASCADE,
  PRIMARY KEY (credential_id, sandbox_id));
CREATE INDEX credential_holders_by_sandbox ON credential_holders (sandbox_id);
CREATE TABLE audit_heads (
  sandbox_id TEXT PRIMARY KEY, head TEXT NOT NULL, seal TEXT NOT NULL,
  bytes BIGINT NOT NULL, updated_at BIGINT NOT NULL);
CREATE TABLE audit_entries (
  position INTEGER PRIMARY KEY, sandbox_id TEXT NOT NULL
  REFERENCES audit_heads ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED,
  kind TEXT NOT NULL, number BIGINT NOT NULL, created_at BIGINT NOT NULL,
  event TEXT NOT NULL, previous TEXT NOT NULL, hash TEXT NOT NULL);
CREATE INDEX audit_entries_in_order ON audit_entries (sandbox_id, position);
CREATE INDEX audit_entries_by_chain ON audit_entries (sandbox_id, kind, number);
CREATE TABLE migrations (step INTEGER PRIMARY KEY);
INSERT INTO migrations VALUES (1), (2);

INSERT INTO template_releases VALUES ('seed', printf('%.64c', 'a'), 'user', 1000);
INSERT INTO template_tags VALUES ('seed', 'latest', printf('%.64c', 'a'));
INSERT INTO sandboxes (id, template, environment, vcpu, memory_mib, disk_mib, created_at, state,
  updated_at, idle_policy, accessed_at, commanded_at, metadata)
  VALUES ('sbx_01900000-0000-7000-8000-000000000000', 'seed', '[]', 1, 512, 10240, 1000, 'running',
  1000, '{}', 1000, 1000, '{"attempt":3,"done":true,"owner":"me"}');
INSERT INTO sessions SELECT 'proc_01900000-0000-7000-8000-000000000001', id,
  'proc_01900000-0000-7000-8000-000000000001', printf('%.64c', 'b'), 1, 0, 2300, 2000, 9000,
  NULL, NULL, NULL, NULL, 0 FROM sandboxes;
INSERT INTO sessions SELECT 'proc_01900000-0000-7000-8000-000000000002', id,
  'proc_01900000-0000-7000-8000-000000000002', printf('%.64c', 'c'), 0, 0, 3300, 3000, 9000,
  '["echo","hi"]', '["A=b"]', '/tmp', 'root', 5000 FROM sandboxes;
