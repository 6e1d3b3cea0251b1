# Serves your own API on port 443, with a certificate from Let's Encrypt. See docs/operations.md.
services:
  doorward:
    command: [serve]
    environment:
      DOORWARD_SERVER__PUBLIC_URL: https://${DOORWARD_DOMAIN:?set it to a DNS name that leads to this machine}
      DOORWARD_SERVER__TLS__ACME__CONTACT: ${DOORWARD_CONTACT:?set it to your email address}
    ports: !override ["443:8080"]
    volumes: ["${DOORWARD_DIR:?set it to the folder that has your doorward.toml}:/etc/doorward:ro"]
