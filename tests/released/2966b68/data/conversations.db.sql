BEGIN TRANSACTION;
CREATE TABLE conversations (
        id TEXT PRIMARY KEY, root TEXT NOT NULL, title TEXT NOT NULL, updated REAL NOT NULL, parent TEXT NOT NULL);
INSERT INTO "conversations" VALUES('c8b2f76980df','@ROOT@','Edit a.txt',1.79856361708353185658e+09,'');
CREATE TABLE entries (
        conversation TEXT NOT NULL, position INTEGER NOT NULL, turn TEXT NOT NULL, words TEXT NOT NULL,
        body TEXT NOT NULL, PRIMARY KEY (conversation, position));
INSERT INTO "entries" VALUES('c8b2f76980df',0,'639d3c2cc67b','','{"type":"user","typed":"","content":"<reminder>\nToday is 2026-12-29. Commands run in @ROOT@.\n</reminder>"}');
INSERT INTO "entries" VALUES('c8b2f76980df',1,'639d3c2cc67b','edit a.txt','{"type":"user","typed":"Edit a.txt","content":"Edit a.txt"}');
INSERT INTO "entries" VALUES('c8b2f76980df',2,'639d3c2cc67b','','{"type":"assistant","model":"openai/gpt-4o","calls":[{"id":"call_1","name":"read_files","arguments":"{\"files\": [{\"path\": \"a.txt\"}]}"}],"input_tokens":100,"output_tokens":20,"context_size":128000,"cost":0.00045}');
INSERT INTO "entries" VALUES('c8b2f76980df',3,'639d3c2cc67b','','{"type":"result","call_id":"call_1","ok":true,"text":"a.txt\n1\told"}');
INSERT INTO "entries" VALUES('c8b2f76980df',4,'639d3c2cc67b','','{"type":"assistant","model":"openai/gpt-4o","calls":[{"id":"call_2","name":"edit","arguments":"{\"path\": \"a.txt\", \"old\": \"old\", \"new\": \"edited\"}"}],"input_tokens":100,"output_tokens":20,"context_size":128000,"cost":0.00045}');
INSERT INTO "entries" VALUES('c8b2f76980df',5,'639d3c2cc67b','','{"type":"result","call_id":"call_2","ok":true,"text":"Updated a.txt (+1 -1).","diff":"--- a/a.txt\n+++ b/a.txt\n@@ -1,1 +1,1 @@\n-old\n+edited\n"}');
INSERT INTO "entries" VALUES('c8b2f76980df',6,'639d3c2cc67b','it is edited.','{"type":"assistant","model":"openai/gpt-4o","text":"It is edited.","input_tokens":100,"output_tokens":20,"context_size":128000,"cost":0.0004500000000000001}');
COMMIT;
PRAGMA user_version = 1;
