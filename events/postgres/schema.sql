-- One message, and so one transaction that never waits for the client.
-- Nodes that start together take turns at the lock, and the later ones find the schema made.
SELECT pg_advisory_xact_lock(hashtext('sitehub schema'));

DO $schema$ BEGIN
IF EXISTS (SELECT FROM pg_tables WHERE schemaname = 'sitehub' AND tablename = 'log') THEN
	RETURN;
END IF;
-- IF NOT EXISTS would ask for the right to create even a schema that is there.
IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'sitehub') THEN
	CREATE SCHEMA sitehub;
END IF;

-- Appends hold this one row's lock until they commit, so positions become
-- visible in order. With a sequence they would not, and followers would miss events.
CREATE TABLE sitehub.log (
	one      boolean PRIMARY KEY DEFAULT true CHECK (one),
	format   integer NOT NULL,
	position bigint  NOT NULL
);
INSERT INTO sitehub.log (format, position) VALUES (1, 0);

-- Bodies are bytes because jsonb would rewrite them, and their hashes would fail.
CREATE TABLE sitehub.events (
	position  bigint PRIMARY KEY,
	category  text COLLATE "C" NOT NULL,
	stream    text COLLATE "C" NOT NULL,
	revision  bigint      NOT NULL,
	id        text        NOT NULL,
	type      text        NOT NULL,
	version   integer     NOT NULL,
	time      timestamptz NOT NULL,
	previous  bytea       NOT NULL,
	body_hash bytea       NOT NULL,
	salt      bytea,
	body      bytea,
	UNIQUE (stream, revision)
);
CREATE INDEX events_by_category ON sitehub.events (category, position);

CREATE TABLE sitehub.passing (
	expires   timestamptz NOT NULL,
	stream    text COLLATE "C" NOT NULL,
	revision  bigint      NOT NULL,
	id        text        NOT NULL,
	type      text        NOT NULL,
	version   integer     NOT NULL,
	time      timestamptz NOT NULL,
	previous  bytea       NOT NULL,
	body_hash bytea       NOT NULL,
	salt      bytea,
	body      bytea,
	PRIMARY KEY (stream, revision)
);
CREATE INDEX passing_by_expiry ON sitehub.passing (expires);

-- append stores a group, given column by column, and returns the numbers of the
-- appends that conflicted. It takes the lock only once the whole group has
-- arrived and commits before it replies, so no client can keep the lock by stalling.
CREATE PROCEDURE sitehub.append(
	appends integer[], expiries timestamptz[], streams text[], revisions bigint[], ids text[], types text[],
	versions integer[], times timestamptz[], previouses bytea[], body_hashes bytea[], salts bytea[], bodies bytea[],
	INOUT conflicts integer[] DEFAULT '{}'
) LANGUAGE plpgsql AS $append$
DECLARE
	e        record;
	head     bigint;
	newest   bigint;
	holder   text;
	current  integer := -1;
	accepted boolean;
BEGIN
	SELECT position INTO STRICT head FROM sitehub.log WHERE one FOR UPDATE;
	FOR e IN
		SELECT * FROM unnest(appends, expiries, streams, revisions, ids, types, versions, times, previouses, body_hashes, salts, bodies)
		AS given (append, expires, stream, revision, id, type, version, time, previous, body_hash, salt, body)
	LOOP
		IF e.append <> current THEN
			current := e.append;
			IF e.expires IS NULL THEN
				SELECT revision INTO newest FROM sitehub.events WHERE stream = e.stream ORDER BY revision DESC LIMIT 1;
			ELSE
				SELECT revision INTO newest FROM sitehub.passing WHERE stream = e.stream ORDER BY revision DESC LIMIT 1;
			END IF;
			accepted := e.revision = coalesce(newest, 0) + 1;
			IF NOT accepted THEN
				-- An append that finds itself in its place was stored before, and the reply lost.
				SELECT id INTO holder FROM sitehub.events WHERE stream = e.stream AND revision = e.revision
				UNION ALL SELECT id FROM sitehub.passing WHERE stream = e.stream AND revision = e.revision;
				IF holder IS DISTINCT FROM e.id THEN
					conflicts := conflicts || current;
				END IF;
			END IF;
		END IF;

		IF accepted AND e.expires IS NULL THEN
			head := head + 1;
			INSERT INTO sitehub.events VALUES (head, split_part(e.stream, '-', 1),
				e.stream, e.revision, e.id, e.type, e.version, e.time, e.previous, e.body_hash, e.salt, e.body);
			PERFORM pg_notify('sitehub', split_part(e.stream, '-', 1)); -- like notices are sent once
		ELSIF accepted THEN
			INSERT INTO sitehub.passing VALUES (e.expires,
				e.stream, e.revision, e.id, e.type, e.version, e.time, e.previous, e.body_hash, e.salt, e.body);
		END IF;
	END LOOP;
	UPDATE sitehub.log SET position = head WHERE one;
	COMMIT;
END $append$;
END $schema$;
