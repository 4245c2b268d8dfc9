"""Sets nginx up to give the reply of common/greeting.h."""

from pathlib import Path

from certificate import Certificate
from processes import packaged_program
from serving import HOST

# One process, so that its CPU clock and its counts are the worker's.
CONFIG = """
daemon off;
master_process off;
pid nginx.pid;
events {{
  worker_connections 4096;
  multi_accept on;
}}
http {{
  access_log off;
  server_tokens off;
  keepalive_requests 1000000000;
  default_type "text/plain; charset=utf-8";
  client_body_temp_path temp;
  fastcgi_temp_path temp;
  proxy_temp_path temp;
  scgi_temp_path temp;
  uwsgi_temp_path temp;
  server {{
    listen {address} deferred backlog=4096 {ssl} {http2};
    {tls_settings}
    location = / {{ return 200 "Hello, World!"; }}
  }}
}}
"""

TLS_SETTINGS = """
    ssl_certificate "{certificate.chain}";
    ssl_certificate_key "{certificate.key}";
    ssl_protocols TLSv1.3;
    ssl_buffer_size 4k;
    ssl_conf_command NumTickets 1;
"""


def command(
    programs: Path, folder: Path, port: int, certificate: Certificate | None, http2: bool
) -> tuple[str, ...]:
    """Everything that nginx reads and writes is in `folder`."""
    config = folder / "nginx.conf"
    config.write_text(
        CONFIG.format(
            address=f"{HOST}:{port}",
            ssl="ssl" if certificate else "",
            http2="http2" if http2 else "",
            tls_settings=TLS_SETTINGS.format(certificate=certificate) if certificate else "",
        )
    )
    return (packaged_program(programs, "nginx"), "-e", "stderr", "-p", str(folder), "-c", str(config))
