from lungworkup.cli import main

raise SystemExit(main())
