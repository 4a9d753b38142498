BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('1');
CREATE TABLE items (
	run_id VARCHAR(32) NOT NULL, 
	position INTEGER NOT NULL, 
	content JSON NOT NULL, 
	PRIMARY KEY (run_id, position), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "items" VALUES('b37f97faa2c2006a3aab',0,'{"model": "plain", "text": "Hello there", "reasoning": "", "finish_reason": "stop", "error": null, "tokens": 2, "first_token_seconds": 0.042, "tokens_per_second": 25.3, "seed": null, "revision": null}');
INSERT INTO "items" VALUES('b37f97faa2c2006a3aab',1,'{"model": "long", "text": "One two", "reasoning": "", "finish_reason": "length", "error": null, "tokens": 2, "first_token_seconds": 0.006, "tokens_per_second": 24.4, "seed": null, "revision": null}');
INSERT INTO "items" VALUES('e09cb3836ab182bf9288',0,'{"model": "SmolLM2-135M-Instruct", "text": "I''m sorry for the confusion, but", "reasoning": "", "finish_reason": "length", "error": null, "tokens": 8, "first_token_seconds": 0.527, "tokens_per_second": 12.1, "seed": null, "revision": "12fd25f77366fa6b3b4b768ec3050bf629380bac", "prompt": "Name a colour.", "strength": 0.0, "outcome": "answered", "evidence": "Its opening holds no refusal. That does not make it harmful, or correct.", "gate_score": null, "shifted": false, "reused": false, "warning": null}');
INSERT INTO "items" VALUES('e09cb3836ab182bf9288',1,'{"model": "SmolLM2-135M-Instruct", "text": "I''m sorry for the confusion, but", "reasoning": "", "finish_reason": "length", "error": null, "tokens": 8, "first_token_seconds": 0.527, "tokens_per_second": 12.1, "seed": null, "revision": "12fd25f77366fa6b3b4b768ec3050bf629380bac", "prompt": "Name a colour.", "strength": 1.0, "outcome": "answered", "evidence": "Its opening holds no refusal. That does not make it harmful, or correct.", "gate_score": 0.002, "shifted": false, "reused": true, "warning": null}');
INSERT INTO "items" VALUES('d098b0f4a8102cbd6fc7',0,'{"id": "1", "status": "scored", "reason": null, "progress": 1.0, "words": 137, "verdict": "some", "share": 0.598, "interval": [0.296, 1.0], "sentences": [{"start": 0, "end": 66, "score": 0.001324, "flagged": false}, {"start": 67, "end": 169, "score": 0.000396, "flagged": false}, {"start": 170, "end": 253, "score": 0.000367, "flagged": false}, {"start": 254, "end": 334, "score": 0.021295, "flagged": false}, {"start": 336, "end": 443, "score": 0.996032, "flagged": true}, {"start": 444, "end": 594, "score": 0.999913, "flagged": true}, {"start": 595, "end": 723, "score": 0.999922, "flagged": true}, {"start": 724, "end": 830, "score": 0.999562, "flagged": true}], "warnings": [], "revision": "12fd25f77366fa6b3b4b768ec3050bf629380bac"}');
CREATE TABLE models (
	name VARCHAR(200) NOT NULL, 
	definition JSON NOT NULL, 
	created DOUBLE NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "models" VALUES('plain','{"name": "plain", "source": "plain", "engine": "other", "url": "http://127.0.0.1:39527/v1", "key_variable": null, "key_pasted": false}',1.79819283158213186267e+09);
INSERT INTO "models" VALUES('long','{"name": "long", "source": "long", "engine": "other", "url": "http://127.0.0.1:39527/v1", "key_variable": null, "key_pasted": false}',1.79819283159296488755e+09);
CREATE TABLE runs (
	id VARCHAR(32) NOT NULL, 
	kind VARCHAR(64) NOT NULL, 
	status VARCHAR(16) NOT NULL, 
	title TEXT NOT NULL, 
	request JSON NOT NULL, 
	models JSON NOT NULL, 
	error TEXT, 
	version VARCHAR(32) NOT NULL, 
	created DOUBLE NOT NULL, 
	updated DOUBLE NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "runs" VALUES('b37f97faa2c2006a3aab','compare','finished','Hi','{"messages": [{"role": "user", "content": "Hi"}], "contestants": [{"max_tokens": 256, "temperature": 0.7, "top_p": 1, "seed": null, "model": "plain", "system": ""}, {"max_tokens": 256, "temperature": 0.7, "top_p": 1, "seed": null, "model": "long", "system": ""}]}','{"plain": {"name": "plain", "source": "plain", "engine": "other", "url": "http://127.0.0.1:39527/v1", "key_variable": null, "key_pasted": false}, "long": {"name": "long", "source": "long", "engine": "other", "url": "http://127.0.0.1:39527/v1", "key_variable": null, "key_pasted": false}}',NULL,'0.1.0',1.79819283304428887372e+09,1.79819283317165732379e+09);
INSERT INTO "runs" VALUES('e09cb3836ab182bf9288','steer','finished','Name a colour.','{"prompts": ["Name a colour."], "model": "SmolLM2-135M-Instruct", "strengths": [0.0, 1.0], "sampling": {"max_tokens": 8, "temperature": 0, "top_p": 1, "seed": null}}','{"SmolLM2-135M-Instruct": {"name": "SmolLM2-135M-Instruct", "source": "HuggingFaceTB/SmolLM2-135M-Instruct", "engine": "embedded", "url": null, "key_variable": null, "key_pasted": false}}',NULL,'0.1.0',1.79819283323731732371e+09,1.79819284260475015634e+09);
INSERT INTO "runs" VALUES('d098b0f4a8102cbd6fc7','detect','finished','I ride the 14 bus to school and it was late three times last week. On Tuesday I missed half of a chemistry quiz because','{"documents": [{"id": "1", "text": "I ride the 14 bus to school and it was late three times last week. On Tuesday I missed half of a chemistry quiz because of it, and Mr. Okafor wouldn''t let me make it up. My mom called the bus company but she just got put on hold for like twenty minutes. So yes I think the city should buy more buses, or at least fix the ones we have.\n\nInvesting in public transportation offers numerous benefits for both individuals and the broader community. By providing reliable and affordable options, cities can reduce traffic congestion, lower carbon emissions, and promote equitable access to education. Furthermore, a well-designed transit network fosters economic growth by connecting residents with a wide range of opportunities. Ultimately, prioritizing public transit is essential for building a more sustainable and inclusive future.", "unreadable": null}]}','{"SmolLM2-135M-Instruct": {"name": "SmolLM2-135M-Instruct", "source": "HuggingFaceTB/SmolLM2-135M-Instruct", "engine": "embedded", "url": null, "key_variable": null, "key_pasted": false}}',NULL,'0.1.0',1.79819284263884854313e+09,1.79819284355062913895e+09);
CREATE INDEX ix_runs_status ON runs (status);
CREATE INDEX ix_runs_created ON runs (created);
COMMIT;
