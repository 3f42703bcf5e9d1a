import sys

from tallygram.cli.main import main

sys.exit(main())
