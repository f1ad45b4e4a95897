"""Names this program, and its forked and spawned workers, so that one of them gives a notice."""

import os

FAMILY_VARIABLE = "_TORCHMEND_FAMILY"
FAMILY = os.environ.get(FAMILY_VARIABLE) or os.urandom(16).hex()
