LOCK "searchlode"."sync_lock";

UPDATE "searchlode"."sync_meta" SET "value" = "value" WHERE "name" = 'id';

CREATE TEMP TABLE searchlode_staged_slices (
  "table_name" VARCHAR(256),
  "property" VARCHAR(2048),
  "variant" VARCHAR(256),
  "date" DATE,
  "version" VARCHAR(256),
  "origin" VARCHAR(256),
  "status" VARCHAR(256),
  "row_count" BIGINT,
  "clicks" BIGINT,
  "impressions" BIGINT,
  "fetched_at" TIMESTAMP,
  "control_clicks" BIGINT,
  "control_impressions" BIGINT,
  "property_hash" VARCHAR(256),
  "stamp" BIGINT
);

COPY searchlode_staged_slices ("table_name", "property", "variant", "date", "version", "origin", "status", "row_count", "clicks", "impressions", "fetched_at", "control_clicks", "control_impressions", "property_hash", "stamp")
FROM 's3://searchlode/loads/manifests/ID-slices.json'
IAM_ROLE 'arn:aws:iam::123456789012:role/copy'
REGION 'eu-west-1'
FORMAT JSON 'auto' GZIP MANIFEST TIMEFORMAT 'auto' COMPUPDATE OFF STATUPDATE OFF;

CREATE TEMP TABLE searchlode_newest_slices AS
SELECT n."table_name", n."property", n."variant", n."date", n."version", n."origin", n."status", n."row_count", n."clicks", n."impressions", n."fetched_at", n."control_clicks", n."control_impressions", l."version" AS "replaced_version"
FROM (
  SELECT s.*, ROW_NUMBER() OVER (PARTITION BY s."property", s."variant", s."date" ORDER BY s."version" DESC) AS "version_rank"
  FROM searchlode_staged_slices AS s
  LEFT JOIN "searchlode"."sync_purges" AS p ON p."property_hash" = s."property_hash" AND p."stamp" >= s."stamp"
  WHERE p."stamp" IS NULL
) AS n
LEFT JOIN "searchlode"."sync_slices" AS l ON l."table_name" = 'gsc_by_query' AND l."property" = n."property" AND l."variant" = n."variant" AND l."date" = n."date"
WHERE n."version_rank" = 1 AND (l."version" IS NULL OR n."version" > l."version"
  OR (n."version" = l."version" AND n."status" <> l."status"));

CREATE TEMP TABLE searchlode_staged_rows (
  "site_url" VARCHAR(2048),
  "search_type" VARCHAR(256),
  "date" DATE,
  "query" VARCHAR(256),
  "clicks" BIGINT,
  "position" DOUBLE PRECISION,
  "is_new" BOOLEAN,
  "seen_at" TIMESTAMP,
  "fetched_at" TIMESTAMP,
  "version" VARCHAR(256)
);

COPY searchlode_staged_rows ("site_url", "search_type", "date", "query", "clicks", "position", "is_new", "seen_at", "fetched_at", "version")
FROM 's3://searchlode/loads/manifests/ID-rows.json'
IAM_ROLE 'arn:aws:iam::123456789012:role/copy'
REGION 'eu-west-1'
FORMAT JSON 'auto' GZIP MANIFEST TIMEFORMAT 'auto' COMPUPDATE OFF STATUPDATE OFF;

DELETE FROM "searchlode"."gsc_by_query" USING searchlode_newest_slices AS n
WHERE "gsc_by_query"."site_url" = n."property" AND "gsc_by_query"."search_type" = n."variant" AND "gsc_by_query"."date" = n."date" AND "gsc_by_query"."date" BETWEEN '2026-03-30' AND '2026-04-02';

INSERT INTO "searchlode"."gsc_by_query" ("site_url", "search_type", "date", "query", "clicks", "position", "is_new", "seen_at", "fetched_at", "loaded_at")
SELECT s."site_url", s."search_type", s."date", s."query", s."clicks", s."position", s."is_new", s."seen_at", s."fetched_at", CAST('2026-04-05 12:00:00.000' AS TIMESTAMP)
FROM searchlode_staged_rows AS s
INNER JOIN searchlode_newest_slices AS n ON s."site_url" = n."property" AND s."search_type" = n."variant" AND s."date" = n."date" AND s."version" = n."version";

CREATE TEMP TABLE searchlode_row_count_assertion ("row_counts_match" INTEGER NOT NULL);

INSERT INTO searchlode_row_count_assertion
SELECT CASE WHEN "mismatch_count" = 0 THEN 1 END FROM (
SELECT COUNT(*) AS "mismatch_count"
FROM searchlode_newest_slices AS n
LEFT JOIN (
  SELECT "site_url", "search_type", "date", COUNT(*) AS "inserted_count" FROM "searchlode"."gsc_by_query"
  WHERE "loaded_at" = CAST('2026-04-05 12:00:00.000' AS TIMESTAMP) AND "date" BETWEEN '2026-03-30' AND '2026-04-02' GROUP BY "site_url", "search_type", "date"
) AS c ON c."site_url" = n."property" AND c."search_type" = n."variant" AND c."date" = n."date"
WHERE COALESCE(c."inserted_count", 0) <> n."row_count"
) AS counted;

DELETE FROM "searchlode"."sync_slices" USING searchlode_newest_slices AS n
WHERE "sync_slices"."table_name" = 'gsc_by_query' AND "sync_slices"."property" = n."property" AND "sync_slices"."variant" = n."variant" AND "sync_slices"."date" = n."date";

INSERT INTO "searchlode"."sync_slices" ("table_name", "property", "variant", "date", "version", "origin", "status", "row_count", "clicks", "impressions", "fetched_at", "control_clicks", "control_impressions", "loaded_at")
SELECT "table_name", "property", "variant", "date", "version", "origin", "status", "row_count", "clicks", "impressions", "fetched_at", "control_clicks", "control_impressions", CAST('2026-04-05 12:00:00.000' AS TIMESTAMP) FROM searchlode_newest_slices;
