LOCK "searchlode"."sync_lock";

UPDATE "searchlode"."sync_meta" SET "value" = "value" WHERE "name" = 'id';

INSERT INTO "searchlode"."sync_purges" ("property_hash", "stamp") VALUES ('ID', 1);

DELETE FROM "searchlode"."sync_slices" WHERE "property" = 'sc-domain:example.com' AND "table_name" IN ('gsc_by_query');

DELETE FROM "searchlode"."gsc_by_query" WHERE "site_url" = 'sc-domain:example.com';
