BEGIN TRANSACTION;
CREATE TABLE sodagen_alerts (
	id INTEGER NOT NULL, 
	run_id INTEGER NOT NULL, 
	route TEXT NOT NULL, 
	level TEXT NOT NULL, 
	text TEXT NOT NULL, 
	claimed_at DATETIME, 
	attempts INTEGER NOT NULL, 
	sent_at DATETIME, 
	PRIMARY KEY (id), 
	FOREIGN KEY(run_id) REFERENCES sodagen_runs (id)
);
CREATE TABLE sodagen_comparisons (
	run_id INTEGER NOT NULL, 
	position INTEGER NOT NULL, 
	column_name TEXT NOT NULL, 
	metric TEXT NOT NULL, 
	value DOUBLE, 
	against_value DOUBLE, 
	change_percent DOUBLE, 
	flagged BOOLEAN NOT NULL, 
	note TEXT, 
	PRIMARY KEY (run_id, position), 
	FOREIGN KEY(run_id) REFERENCES sodagen_runs (id)
);
CREATE TABLE sodagen_incident_periods (
	id INTEGER NOT NULL, 
	incident_id INTEGER NOT NULL, 
	period DATE, 
	solved BOOLEAN NOT NULL, hour INTEGER, 
	PRIMARY KEY (id), 
	FOREIGN KEY(incident_id) REFERENCES sodagen_incidents (id)
);
INSERT INTO "sodagen_incident_periods" VALUES(1,1,'2025-06-29',0,NULL);
INSERT INTO "sodagen_incident_periods" VALUES(2,2,'2025-06-29',0,NULL);
CREATE TABLE sodagen_incidents (
	id INTEGER NOT NULL, 
	source TEXT NOT NULL, 
	table_name TEXT NOT NULL, 
	file TEXT NOT NULL, 
	check_name TEXT NOT NULL, 
	outcome TEXT NOT NULL, 
	occurrences INTEGER NOT NULL, 
	opened_at DATETIME NOT NULL, 
	last_seen_at DATETIME NOT NULL, 
	solved BOOLEAN NOT NULL, 
	solved_at DATETIME, 
	solved_by TEXT, 
	muted_until DATE, check_id TEXT, data TEXT DEFAULT '' NOT NULL, related JSON, place JSON, 
	PRIMARY KEY (id)
);
INSERT INTO "sodagen_incidents" VALUES(1,'file','shop','shop.yml','Unit Price is always filled in','fail',1,'2027-01-01 12:02:37.782254','2027-01-01 12:02:37.782263',0,NULL,NULL,'2999-01-01','unit_price__filled_9ff87e','','[]','null');
INSERT INTO "sodagen_incidents" VALUES(2,'file','shop','shop.contract.yml','Unit Price is always filled in','fail',1,'2027-01-01 12:02:45.124761','2027-01-01 12:02:45.124773',0,NULL,NULL,NULL,'unit_price__filled_9ff87e','','[]','null');
CREATE TABLE sodagen_results (
	run_id INTEGER NOT NULL, 
	position INTEGER NOT NULL, 
	check_name TEXT NOT NULL, 
	column_name TEXT, 
	outcome TEXT NOT NULL, 
	value DOUBLE, 
	warn_limit TEXT, 
	fail_limit TEXT, 
	detail TEXT, check_id TEXT, unit TEXT, figures TEXT, explanation TEXT, cause TEXT, "query" TEXT, 
	PRIMARY KEY (run_id, position), 
	FOREIGN KEY(run_id) REFERENCES sodagen_runs (id)
);
INSERT INTO "sodagen_results" VALUES(1,0,'Columns and their types are as expected',NULL,'pass',NULL,NULL,NULL,NULL,'schema','',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(1,1,'The day has rows',NULL,'pass',60.0,NULL,'> 0',NULL,'loaded','rows',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(1,2,'The day is not a copy of the one before',NULL,'pass',0.0,NULL,'= 0',NULL,'copy','',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(1,3,'No column is stuck on one value',NULL,'pass',0.0,NULL,'= 0',NULL,'stuck','columns',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(1,4,'Every row has a date',NULL,'pass',0.0,NULL,'= 0',NULL,'dated','rows',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(1,5,'Earlier days still have their rows',NULL,'pass',0.0,'<= 2','<= 6',NULL,'kept','periods',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(1,6,'order_id runs without holes','order_id','pass',0.0,'= 0',NULL,NULL,'order_id__holes','values',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(1,7,'Ours, no order twice','order_id','pass',0.0,NULL,'= 0',NULL,'order_id__unique','rows',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(1,8,'No order_id was already used in the last 7 days','order_id','pass',0.0,'= 0','<= 15',NULL,'order_id__new_keys','rows',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(1,9,'order_id is always filled in','order_id','pass',0.0,NULL,'= 0',NULL,'order_id__filled','rows',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(1,10,'store is always filled in','store','pass',0.0,NULL,'= 0',NULL,'store__filled','rows',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(1,11,'store is one of the known values','store','pass',0.0,'= 0','<= 15',NULL,'store__values','rows',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(1,12,'Every regular store has rows','store','pass',0.0,'= 0',NULL,NULL,'store__segments','members',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(1,13,'Team is always filled in','Team','pass',0.0,NULL,'= 0',NULL,'team__filled_5e6794','rows',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(1,14,'Every regular Team has rows','Team','pass',0.0,'= 0',NULL,NULL,'team__segments_e991a2','members',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(1,15,'status is always filled in','status','pass',0.0,NULL,'= 0',NULL,'status__filled','rows',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(1,16,'status is one of the known values','status','pass',0.0,'= 0','<= 15',NULL,'status__values','rows',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(1,17,'Unit Price is always filled in','Unit Price','fail',30.0,NULL,'= 0',NULL,'unit_price__filled_9ff87e','rows',NULL,'No value of any column, and no span of time, stands out: it is spread evenly. The day before was in order.','unit_price__filled_9ff87e','SELECT * FROM "shop" WHERE ("day" = DATE ''2025-06-29'') AND "Unit Price" IS NULL');
INSERT INTO "sodagen_results" VALUES(1,18,'Unit Price is between 5 and 95','Unit Price','pass',0.0,'= 0','<= 15',NULL,'unit_price__range_18559a','rows',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(1,19,'net is always filled in','net','pass',0.0,NULL,'= 0',NULL,'net__filled','rows',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(1,20,'net is between 3 and 80','net','pass',0.0,'= 0','<= 15',NULL,'net__range','rows',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(1,21,'net > 1','net','pass',0.0,NULL,'= 0',NULL,'net__rule_13eb1f','rows',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(1,22,'net < 900','net','pass',0.0,NULL,'= 0',NULL,'net__rule_97eaea','rows',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(1,23,'Number of rows is as usual',NULL,'pass',60.0,'between 21 and 68','between 32 and 110',NULL,'rows','rows',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(1,24,'The last 7 days have not fallen far below the 7 before',NULL,'pass',1.00238095238095240802e+02,'>= 45','>= 30',NULL,'trend','% of usual',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(1,25,'Number of rows for each store is as usual','store','pass',9.70358298289660137215e-01,'<= 9','<= 18',NULL,'store__member_rows','usual steps',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(1,26,'Share of new values of Team is as usual','Team','pass',0.0,'<= 7','<= 24',NULL,'team__new_values_8c60cb','%',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(1,27,'Number of rows for each Team is as usual','Team','pass',9.66767752537554536651e-01,'<= 9','<= 16',NULL,'team__member_rows_c51669','usual steps',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(1,28,'Share of rows where status is “paid” is as usual','status','pass',4.66666666666666642982e+01,'between 22 and 76','between 3 and 94',NULL,'status__share','%',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(1,29,'Unit Price has not been rounded to whole numbers','Unit Price','pass',3.33333333333333348136e+00,'<= 22','<= 55',NULL,'unit_price__rounded_e6bd41','%',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(1,30,'Unit Price is as usual for each store','Unit Price','pass',1.40510954532077125823e-01,'<= 9','<= 16',NULL,'unit_price__member_level_cca343','usual steps',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(1,31,'Unit Price is as usual for each Team','Unit Price','pass',1.29782704938392667859e-01,'<= 8','<= 16',NULL,'unit_price__member_level_b95658','usual steps',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(1,32,'Average Unit Price is as usual','Unit Price','pass',5.16123333333333320638e+01,'between 44.5 and 55.5','between 26 and 95',NULL,'unit_price__mean_82c23f','',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(1,33,'net is as usual for each store','net','pass',5.08724068904519710621e-01,'<= 9','<= 16',NULL,'net__member_level_4893ca','usual steps',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(1,34,'net is as usual for each Team','net','pass',3.14033698566962671261e-01,'<= 8','<= 16',NULL,'net__member_level_d37afc','usual steps',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(1,35,'Average net is as usual','net','pass',3.31556666666666686183e+01,'between 29 and 35.6','between 16 and 60',NULL,'net__mean','',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(2,0,'Columns and their types are as expected',NULL,'pass',NULL,NULL,NULL,NULL,'schema','',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(2,1,'The day has rows',NULL,'pass',60.0,NULL,'>= 1',NULL,'loaded','rows',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(2,2,'The day is not a copy of the one before',NULL,'pass',0.0,NULL,'= 0',NULL,'copy','',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(2,3,'No column is stuck on one value',NULL,'pass',0.0,NULL,'= 0',NULL,'stuck','columns',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(2,4,'Every row has a date',NULL,'pass',0.0,NULL,'= 0',NULL,'dated','rows',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(2,5,'Earlier days still have their rows',NULL,'pass',0.0,'<= 2','<= 6',NULL,'kept','periods',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(2,6,'Number of rows is as usual',NULL,'pass',60.0,'between 51 and 68','between 21 and 110',NULL,'rows','rows',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(2,7,'The last 7 days have not fallen far below the 7 before',NULL,'pass',1.00238095238095240802e+02,'>= 45','>= 30',NULL,'trend','% of usual',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(2,8,'order_id runs without holes','order_id','pass',0.0,'= 0',NULL,NULL,'order_id__holes','values',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(2,9,'Ours, no order twice','order_id','pass',0.0,NULL,'= 0',NULL,'order_id__unique','rows',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(2,10,'No order_id was already used in the last 7 days','order_id','pass',0.0,'= 0','<= 15',NULL,'order_id__new_keys','rows',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(2,11,'order_id is always filled in','order_id','pass',0.0,NULL,'= 0',NULL,'order_id__filled','rows',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(2,12,'store is always filled in','store','pass',0.0,NULL,'= 0',NULL,'store__filled','rows',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(2,13,'store is one of the known values','store','pass',0.0,'= 0','<= 15',NULL,'store__values','rows',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(2,14,'Every regular store has rows','store','pass',0.0,'= 0',NULL,NULL,'store__segments','members',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(2,15,'Number of rows for each store is as usual','store','pass',9.70358298289660137215e-01,'<= 9','<= 18',NULL,'store__member_rows','usual steps',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(2,16,'Team is always filled in','Team','pass',0.0,NULL,'= 0',NULL,'team__filled_5e6794','rows',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(2,17,'Every regular Team has rows','Team','pass',0.0,'= 0',NULL,NULL,'team__segments_e991a2','members',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(2,18,'Share of new values of Team is as usual','Team','pass',0.0,'<= 7','<= 24',NULL,'team__new_values_8c60cb','%',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(2,19,'Number of rows for each Team is as usual','Team','pass',9.66767752537554536651e-01,'<= 9','<= 16',NULL,'team__member_rows_c51669','usual steps',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(2,20,'status is always filled in','status','pass',0.0,NULL,'= 0',NULL,'status__filled','rows',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(2,21,'status is one of the known values','status','pass',0.0,'= 0','<= 15',NULL,'status__values','rows',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(2,22,'Share of rows where status is “paid” is as usual','status','pass',4.66666666666666642982e+01,'between 22 and 76','between 3 and 94',NULL,'status__share','%',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(2,23,'Unit Price is always filled in','Unit Price','fail',30.0,NULL,'= 0',NULL,'unit_price__filled_9ff87e','rows',NULL,'No value of any column, and no span of time, stands out: it is spread evenly. The day before was in order.','unit_price__filled_9ff87e','SELECT * FROM "shop" WHERE ("day" = DATE ''2025-06-29'') AND "Unit Price" IS NULL');
INSERT INTO "sodagen_results" VALUES(2,24,'Unit Price is between 5 and 95','Unit Price','pass',0.0,'= 0','<= 15',NULL,'unit_price__range_18559a','rows',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(2,25,'Unit Price has not been rounded to whole numbers','Unit Price','pass',3.33333333333333348136e+00,'<= 22','<= 55',NULL,'unit_price__rounded_e6bd41','%',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(2,26,'Unit Price is as usual for each store','Unit Price','pass',1.40510954532076820511e-01,'<= 9','<= 16',NULL,'unit_price__member_level_cca343','usual steps',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(2,27,'Unit Price is as usual for each Team','Unit Price','pass',1.29782704938392667859e-01,'<= 8','<= 16',NULL,'unit_price__member_level_b95658','usual steps',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(2,28,'Average Unit Price is as usual','Unit Price','pass',5.16123333333333320638e+01,'between 44.5 and 55.5','between 26 and 95',NULL,'unit_price__mean_82c23f','',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(2,29,'net is always filled in','net','pass',0.0,NULL,'= 0',NULL,'net__filled','rows',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(2,30,'net is between 3 and 80','net','pass',0.0,'= 0','<= 15',NULL,'net__range','rows',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(2,31,'net > 1','net','pass',0.0,NULL,'= 0',NULL,'net__rule_13eb1f','rows',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(2,32,'net < 900','net','pass',0.0,NULL,'= 0',NULL,'net__rule_97eaea','rows',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(2,33,'net is as usual for each store','net','pass',5.08724068904519821643e-01,'<= 9','<= 16',NULL,'net__member_level_4893ca','usual steps',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(2,34,'net is as usual for each Team','net','pass',3.14033698566962671261e-01,'<= 8','<= 16',NULL,'net__member_level_d37afc','usual steps',NULL,NULL,NULL,NULL);
INSERT INTO "sodagen_results" VALUES(2,35,'Average net is as usual','net','pass',3.31556666666666686183e+01,'between 29 and 35.6','between 16 and 60',NULL,'net__mean','',NULL,NULL,NULL,NULL);
CREATE TABLE sodagen_runs (
	id INTEGER NOT NULL, 
	kind TEXT NOT NULL, 
	source TEXT NOT NULL, 
	table_name TEXT NOT NULL, 
	file TEXT, 
	period DATE, 
	against DATE, 
	version INTEGER NOT NULL, 
	is_latest BOOLEAN NOT NULL, 
	recorded_at DATETIME NOT NULL, 
	outcome TEXT NOT NULL, 
	row_count BIGINT, 
	fingerprint TEXT, data TEXT DEFAULT '' NOT NULL, hour INTEGER, against_hour INTEGER, 
	PRIMARY KEY (id)
);
INSERT INTO "sodagen_runs" VALUES(1,'check','file','shop','shop.yml','2025-06-29',NULL,1,1,'2027-01-01 12:02:37.765264','fail',60,NULL,'',NULL,NULL);
INSERT INTO "sodagen_runs" VALUES(2,'check','file','shop','shop.contract.yml','2025-06-29',NULL,1,1,'2027-01-01 12:02:45.107082','fail',60,NULL,'',NULL,NULL);
CREATE TABLE sodagen_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT sodagen_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "sodagen_version" VALUES('2');
CREATE INDEX sodagen_runs_by_period ON sodagen_runs (table_name, period);
CREATE INDEX sodagen_incidents_by_table ON sodagen_incidents (table_name, solved);
CREATE INDEX ix_sodagen_incident_periods_incident_id ON sodagen_incident_periods (incident_id);
CREATE INDEX ix_sodagen_alerts_sent_at ON sodagen_alerts (sent_at);
COMMIT;
