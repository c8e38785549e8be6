import hashlib
import io
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from zipfile import ZipFile

import numpy as np
import pytest
from PIL import Image

from sklearn_ece285.datasets import _gtsrb, fetch_gtsrb


def ppm(value, side):
    file = io.BytesIO()
    Image.fromarray(np.full((side, side, 3), value, np.uint8)).save(file, "ppm")
    return file.getvalue()


CONTENTS = {
    "train": {
        "GTSRB/Training/00014/00000_00001.ppm": ppm(3, 9),
        "GTSRB/Training/00014/00000_00000.ppm": ppm(2, 8),
        "GTSRB/Training/00014/GT-00014.csv": "Filename;ClassId",
        "GTSRB/Training/00001/00000_00000.ppm": ppm(1, 7),
        "GTSRB/Readme.txt": "",
    },
    "test": {f"GTSRB/Final_Test/Images/0000{k}.ppm": ppm(k, 7) for k in range(2)},
    "test labels": {
        "GT-final_test.csv": "Filename;Width;ClassId\r\n00001.ppm;7;39\r\n00000.ppm;7;16\r\n"
    },
}


@pytest.fixture
def host(tmp_path, monkeypatch):
    """Serve small archives of GTSRB's layout on the loopback interface."""
    served, requests = tmp_path / "served", []
    served.mkdir()
    for key, members in CONTENTS.items():
        name, _ = _gtsrb._ARCHIVES[key]
        with ZipFile(served / name, "w") as archive:
            for member, content in members.items():
                archive.writestr(member, content)
        md5 = hashlib.md5((served / name).read_bytes()).hexdigest()
        monkeypatch.setitem(_gtsrb._ARCHIVES, key, (name, md5))

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(self.path)

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=served)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        url = f"http://127.0.0.1:{server.server_port}"
        fetch = partial(fetch_gtsrb, data_home=tmp_path / "home", base_url=url)
        yield fetch, requests, served, tmp_path / "home" / "gtsrb"
        server.shutdown()


def test_training_set_is_downloaded_once(host):
    fetch, requests, *_ = host
    data = fetch()
    assert [(it.shape[0], it[0, 0, 0]) for it in data.images] == [(7, 1), (8, 2), (9, 3)]
    assert data.target_names[data.target].tolist() == ["limit 30", "stop", "stop"]
    assert len(data.target_names) == 43
    assert data.groups.tolist() == [0, 1, 1]
    assert fetch(size=5).images.shape == (3, 5, 5, 3)
    assert requests == ["/GTSRB-Training_fixed.zip"]


def test_test_labels_are_matched_by_name(host):
    data = host[0]("test")
    assert data.images[:, 0, 0, 0].tolist() == [0, 1]
    assert data.target.tolist() == [16, 39]


def test_a_damaged_cache_is_fetched_again(host):
    fetch, requests, _, cache = host
    fetch()
    (cache / "GTSRB-Training_fixed.zip").write_bytes(b"torn")
    assert len(fetch().images) == 3
    assert len(requests) == 2


def test_a_bad_download_leaves_nothing(host):
    fetch, _, served, cache = host
    (served / "GTSRB-Training_fixed.zip").write_bytes(b"something else")
    with pytest.raises(ValueError, match="MD5"):
        fetch()
    assert not list(cache.iterdir())
