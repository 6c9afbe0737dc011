-- Skip this one if the user exists.
CREATE USER "IAMR:Searchlode-loader" PASSWORD DISABLE;

CREATE SCHEMA IF NOT EXISTS "searchlode" AUTHORIZATION "IAMR:Searchlode-loader";

GRANT USAGE, CREATE ON SCHEMA "searchlode" TO "IAMR:Searchlode-loader";

-- Only where ASSUMEROLE is revoked from PUBLIC, also run:
-- GRANT ASSUMEROLE ON 'arn:aws:iam::123456789012:role/copy' TO "IAMR:Searchlode-loader" FOR COPY, UNLOAD;
GRANT TEMP ON DATABASE "dev" TO "IAMR:Searchlode-loader";
