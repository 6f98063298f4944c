# The build appends this to Python's ssl.py, whose OpenSSL looks for certificates where it was compiled.
# A variable such as SSL_CERT_FILE would do the same, but dsh and its plugins would inherit it.
import os
import sys


def _set_default_verify_paths(self):
    super(SSLContext, self).set_default_verify_paths()  # noqa: F821
    if os.environ.get("SSL_CERT_FILE"):
        return
    bundled = os.path.join(sys.base_prefix, "ssl", "cacert.pem")
    of_systems = (
        "/etc/ssl/certs/ca-certificates.crt",
        "/etc/pki/tls/certs/ca-bundle.crt",
        "/etc/ssl/ca-bundle.pem",
        "/etc/ssl/cert.pem",
    )
    # On Windows anyone may create \etc, and the system's store has been read already.
    for file in (bundled,) if sys.platform == "win32" else (*of_systems, bundled):
        try:
            self.load_verify_locations(file)
        except OSError:
            continue
        return


SSLContext.set_default_verify_paths = _set_default_verify_paths  # noqa: F821
