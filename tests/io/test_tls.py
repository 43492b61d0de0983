"""Sources behind a real TLS server on loopback, with a self-signed certificate."""

import shutil
import ssl
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import certifi
import pytest
from footage import assert_tracked, detection_rows, pictures, track, write_rows, write_video

pytestmark = pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")


class Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.path != "/moved/clip.m3u8":
            return super().do_GET()
        self.send_response(302)
        self.send_header("Location", "/clip.m3u8")
        return self.end_headers()

    def do_OPTIONS(self):
        """RTSP's first request, which can arrive only after the handshake."""
        self.wfile.write(b"RTSP/1.0 404 Not Found\r\nCSeq: 1\r\n\r\n")

    def parse_request(self):
        self.raw_requestline = self.raw_requestline.replace(b"RTSP/", b"HTTP/")
        return super().parse_request()

    def log_message(self, *args):
        pass


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    request = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=localhost"
    names = "-addext", "subjectAltName=DNS:localhost"
    subprocess.run(["openssl", *request.split(), *names], cwd=folder, check=True, capture_output=True)
    write_video(folder / "clip.ts", pictures(3))
    (folder / "clip.m3u8").write_text("#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:0.3,\nclip.ts\n#EXT-X-ENDLIST\n")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "cert.pem", folder / "key.pem")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        server.socket, server.certificate = context.wrap_socket(server.socket, server_side=True), folder / "cert.pem"
        threading.Thread(target=partial(server.serve_forever, 0.01), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def run(server, tmp_path, monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    detections = write_rows(tmp_path / "det.txt", detection_rows(3))
    return lambda url, *args: track(url.format(server.server_port), tmp_path / "out", "--detections", detections, *args)


@pytest.mark.parametrize("name", ["clip.ts", "moved/clip.m3u8"])
@pytest.mark.parametrize("trust", ["bundle", "SSL_CERT_FILE", "--insecure"])
def test_a_trusted_server_is_read(server, run, tmp_path, monkeypatch, trust, name):
    if trust == "bundle":
        monkeypatch.setattr(certifi, "where", lambda: str(server.certificate))
    elif trust == "SSL_CERT_FILE":
        monkeypatch.setenv(trust, str(server.certificate))
    finished = run("https://localhost:{}/" + name, *[trust] * (trust == "--insecure"))
    assert finished.status == 0, finished.err
    assert_tracked(*(tmp_path / "out").glob("*.txt"), 3)


@pytest.mark.parametrize(("scheme", "name"), [("https", "a.ts"), ("https", "a.m3u8"), ("rtsps", "a"), ("rtmps", "a")])
def test_an_unknown_certificate_is_refused_and_named(run, scheme, name):
    run(scheme + "://localhost:{}/live/" + name).assert_refused("signed certificate", "--insecure")


def test_a_certificate_for_another_host_is_refused(server, run, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(server.certificate))
    run("https://127.0.0.1:{}/clip.ts").assert_refused("not valid for '127.0.0.1'")


def test_a_missing_playlist_or_bundle_is_named(run, monkeypatch):
    run("https://localhost:{}/absent.m3u8", "--insecure").assert_refused("404")
    monkeypatch.setenv("SSL_CERT_FILE", "absent.pem")
    run("https://localhost:{}/clip.ts").assert_refused("absent.pem")


def test_rtsps_gets_past_the_handshake_once_trusted(server, run, monkeypatch):
    run("rtsps://localhost:{}/live", "--insecure").assert_refused("404")
    monkeypatch.setenv("SSL_CERT_FILE", str(server.certificate))
    run("rtsps://localhost:{}/live").assert_refused("404")
