"""Made-up secrets. They are built here, so that no scanner takes the repository for a leak."""

import random
import string


def random_text(length, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(alphabet, k=length))


ANTHROPIC = "-".join(["sk", "ant", "api03", random_text(95)])
GITHUB = "ghp" + "_" + random_text(36)
AWS = "AK" + "IA" + random_text(16, string.ascii_uppercase + "234567")
JWT = ".".join(["ey" + "J" + random_text(20), "ey" + "J" + random_text(40), random_text(43)])
PASSWORD = "tulip" + "-77-vase"
_KIND = "RSA PRIVATE" + " KEY"
PRIVATE_KEY = (
    f"-----BEGIN {_KIND}-----\n{random_text(64)}\n{random_text(63)}\n-----END {_KIND}-----"
)
