version: v2
lint:
  use: [STANDARD]
# Checked against released.binpb. Split roles of two releases talk to each other during an upgrade.
breaking:
  use: [WIRE_JSON, PACKAGE_SERVICE_NO_DELETE, RPC_NO_DELETE]
