-- What a log of format 1 gains when it is opened for writing. Nodes of earlier releases
-- pass over all of it and go on appending, so the format stays. Nothing here locks the events.
SELECT pg_advisory_xact_lock(hashtext('sitehub schema'));

DO $additions$ BEGIN
-- IF NOT EXISTS would ask for the right to create even a table that is there.
IF EXISTS (SELECT FROM pg_tables WHERE schemaname = 'sitehub' AND tablename = 'index_blocks') THEN
	RETURN;
END IF;

CREATE TABLE sitehub.index_blocks (
	through  bigint PRIMARY KEY,
	after    bigint  NOT NULL,
	events   integer NOT NULL,
	earliest bigint  NOT NULL,
	latest   bigint  NOT NULL
);

CREATE TABLE sitehub.index_shards (
	through bigint  NOT NULL,
	shard   integer NOT NULL,
	entries bytea   NOT NULL,
	PRIMARY KEY (through, shard)
);

-- put_block commits before it replies, as append does. It waits for no disk or standby: a block that is lost is made again.
CREATE PROCEDURE sitehub.put_block(
	new_after bigint, new_through bigint, new_events integer, new_earliest bigint, new_latest bigint, shards bytea[],
	last_position bigint, last_id text
) LANGUAGE plpgsql AS $put$
BEGIN
	SET LOCAL synchronous_commit = off;
	PERFORM pg_advisory_xact_lock(hashtext('sitehub index'));
	IF (new_after = 0 OR EXISTS (SELECT FROM sitehub.index_blocks WHERE through = new_after))
		AND NOT EXISTS (SELECT FROM sitehub.index_blocks WHERE through > new_through AND after < new_through)
		AND (last_position = 0 OR EXISTS (SELECT FROM sitehub.events WHERE position = last_position AND id = last_id))
	THEN
		DELETE FROM sitehub.index_blocks WHERE through > new_after AND through <= new_through;
		DELETE FROM sitehub.index_shards WHERE through > new_after AND through <= new_through;
		INSERT INTO sitehub.index_blocks VALUES (new_through, new_after, new_events, new_earliest, new_latest);
		INSERT INTO sitehub.index_shards
			SELECT new_through, number - 1, entries FROM unnest(shards) WITH ORDINALITY AS given (entries, number)
			WHERE length(entries) > 0;
	END IF;
	COMMIT;
END $put$;
END $additions$;

DO $omissions$ BEGIN
IF NOT EXISTS (SELECT FROM pg_tables WHERE schemaname = 'sitehub' AND tablename = 'omissions') THEN
	-- What stands for each run of pruned events.
	CREATE TABLE sitehub.omissions (
		last   bigint PRIMARY KEY,
		first  bigint NOT NULL UNIQUE,
		hashes bytea  NOT NULL
	);
END IF;
END $omissions$;
