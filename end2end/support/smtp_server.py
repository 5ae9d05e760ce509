"""An aiosmtpd server that takes mail only over TLS, and only from casebook:secret.

smtp_server.py PORT FOLDER smtps|starttls    FOLDER holds cert.pem and key.pem, and gets the mail
"""

import ssl
import sys
import threading

from aiosmtpd.controller import Controller
from aiosmtpd.handlers import Mailbox
from aiosmtpd.smtp import AuthResult

port, folder, mode = sys.argv[1:]


class Keeper(Mailbox):
    def prepare_message(self, session, envelope):
        message = super().prepare_message(session, envelope)
        message["X-Greeting"] = session.host_name
        return message


def authenticate(server, session, envelope, mechanism, given):
    return AuthResult(success=(given.login, given.password) == (b"casebook", b"secret"), handled=False)


tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
tls.load_cert_chain(f"{folder}/cert.pem", f"{folder}/key.pem")
if mode == "smtps":
    security = {"ssl_context": tls, "auth_require_tls": False}
else:
    security = {"tls_context": tls, "require_starttls": True}
keeper = Keeper(f"{folder}/mail")
Controller(keeper, "127.0.0.1", int(port), authenticator=authenticate, auth_required=True, **security).start()
print("listening", flush=True)
threading.Event().wait()
