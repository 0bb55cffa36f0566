"""Certificates that `openssl` makes for the tests."""

import subprocess

NAME = "berth.test"


def openssl(*arguments):
    subprocess.run(["openssl", *arguments], check=True, capture_output=True)


def certify(folder, stem, issuer=None, issues=False):
    """Returns the certificate's path and the key's. Neither is good for 127.0.0.1."""
    certificate, key = folder / f"{stem}.crt", folder / f"{stem}.key"
    openssl(
        *("req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc"),
        *("-subj", f"/CN={stem}", "-addext", f"subjectAltName=DNS:{NAME},DNS:localhost"),
        *("-addext", f"basicConstraints=critical,CA:{str(issues).upper()}"),
        *("-addext", f"keyUsage={'keyCertSign' if issues else 'digitalSignature'}"),
        *("-out", certificate, "-keyout", key),
        *(("-CA", issuer[0], "-CAkey", issuer[1]) if issuer else ()),
    )
    return certificate, key
