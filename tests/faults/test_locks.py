"""Work that meets other work at a lock goes on, and holds up no one."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from tests.api.caller import Api, expect
from tests.faults.support import cloud, ended, sql, start_job, transaction
from tests.faults.tenants import sending
from tests.processes import Server, wait_for
from vicinal.store.database import Database

WAITING = (
    "SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND datname = current_database()"
)


def test_deleting_a_dataset_waits_for_a_job_that_is_ending(postgres):
    url = postgres.new_database()
    with Server(url, "--no-jobs") as server, Api(server) as api, ThreadPoolExecutor(1) as pool:
        api.upload("rows", cloud(50))
        start_job(api, "rows")
        with transaction(url) as ending:
            ending.exec_driver_sql("SELECT id FROM versions FOR KEY SHARE")
            deleted = pool.submit(api.delete, "/v1/datasets/rows")
            wait_for(lambda: sql(url, WAITING))
            for table in ("jobs", "datasets", "blobs"):
                ending.exec_driver_sql(f"SELECT id FROM {table} FOR UPDATE NOWAIT")
        assert deleted.result().status_code == 204


def test_others_write_while_an_erasure_waits_for_a_long_read(tmp_path):
    url = f"sqlite:///{tmp_path}/vicinal.db"
    with Server(url) as server, Api(server) as api, closing(Database(url)) as database:
        api.upload("rows", cloud(50))
        with database.frozen() as reader:
            reader.exec_driver_sql("SELECT id FROM versions").all()
            job_id = start_job(api, "rows", "erase", ids=[3])
            wait_for(lambda: expect(api.get(f"/v1/jobs/{job_id}"), 200)["result"])
            for row in range(4):
                time.sleep(0.2)
                api.create(f"other-{row}", [0], [0])
            assert expect(api.get(f"/v1/jobs/{job_id}"), 200)["state"] == "running"
        assert ended(api, job_id)["state"] == "succeeded"


def test_a_write_whose_client_hangs_up_before_its_commit_stores_nothing(postgres):
    url, gave_up = postgres.new_database(), 'operation="import_file",status="400"'
    with Server(url, "--no-jobs") as server, Api(server, admin=True) as api:
        with transaction(url) as other:
            other.exec_driver_sql("SELECT id FROM accounts FOR UPDATE")
            with sending(api, "/v1/imports?name=rows", cloud(50)):
                wait_for(lambda: sql(url, WAITING))
            api.get("/healthz")  # By its answer, the server has seen the hang-up.
        wait_for(lambda: gave_up in api.get("/metrics").text)
        assert api.items("/v1/datasets") == []
