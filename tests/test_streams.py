"""Live cameras that drop and come back, from servers on loopback."""

import contextlib
import json
import shutil
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import av
import pytest
from clips import Oracle, coded

import pigzoo
from pigzoo.media.images import encode_jpeg


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def serve_mjpeg(port, seconds):
    until = time.monotonic() + seconds

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            picture = encode_jpeg(coded(1))
            with contextlib.suppress(OSError):
                while time.monotonic() < until:
                    self.wfile.write(
                        b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n"
                        % (len(picture), picture)
                    )
                    time.sleep(0.1)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        threading.Timer(seconds, server.shutdown).start()
        server.serve_forever(0.05)


def serve_rtsp(port, seconds):
    off = dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False)
    user = {"user": "me", "pass": "secret", "permissions": [{"action": "publish"}, {"action": "read"}]}
    settings = {
        "rtspAddress": f"127.0.0.1:{port}",
        "rtspTransports": ["tcp"],
        "authInternalUsers": [user],
        "paths": {"pen": {}},
    }
    Path("mediamtx.yml").write_text(json.dumps(settings | off))
    with subprocess.Popen(["mediamtx", "mediamtx.yml"], stdout=subprocess.PIPE, text=True) as server:
        try:
            assert any("[RTSP]" in line for line in server.stdout)
            with av.open(
                f"rtsp://me:secret@127.0.0.1:{port}/pen", "w", "rtsp", options={"rtsp_transport": "tcp"}
            ) as out:
                stream = out.add_stream("libx264", rate=10, options={"g": "5", "tune": "zerolatency"})
                stream.codec_context.width, stream.codec_context.height = 128, 80
                for number in range(10 * seconds):
                    frame = av.VideoFrame.from_ndarray(coded(number), "bgr24")
                    frame.pts, frame.time_base = number, Fraction(1, 10)
                    out.mux(stream.encode(frame))
                    time.sleep(0.1)
        finally:
            server.kill()


def test_streams_that_stop_and_restart_leave_a_gap_and_no_password(caplog, monkeypatch):
    monkeypatch.setattr("pigzoo.monitoring.reader.LONGEST_WAIT_S", 0.5)
    servers = {"http": serve_mjpeg} | ({"rtsp": serve_rtsp} if shutil.which("mediamtx") else {})
    ports = {scheme: free_port() for scheme in servers}

    def flicker(scheme):
        servers[scheme](ports[scheme], 4)
        time.sleep(6)
        servers[scheme](ports[scheme], 5)

    with ThreadPoolExecutor() as pool:
        running = [pool.submit(flicker, scheme) for scheme in servers]
        sources = [f"{scheme}://me:secret@127.0.0.1:{port}/pen" for scheme, port in ports.items()]
        done = pigzoo.monitor(
            sources, Oracle(lambda _: ([[0, 0, 9, 9]], [1])), out="out", every=0.5, silence=5.2, duration=15
        )
        for one in running:
            one.result()
    assert len(done.summary["cameras"]) == len(servers)
    for camera in done.summary["cameras"].values():
        assert camera["observed_s"] > 3 and camera["unobserved_s"] > 5
        assert (camera["alerts"], camera["mean_pigs"]) == (1, 1)
    assert "secret" not in caplog.text and "connecting again" in caplog.text
    assert not any(b"secret" in path.read_bytes() for path in Path("out").rglob("*") if path.is_file())
    if len(servers) == 1:
        pytest.skip("HTTP passed; RTSP needs the mediamtx server on PATH")
