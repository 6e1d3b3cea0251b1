# From the repository's root: docker build --file deploy/Dockerfile --tag doorward .
FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/src/target \
    cargo build --release --locked --bin doorward \
    && strip -o /doorward target/release/doorward \
    && mkdir /data

# Holds the C library and the public certificate authorities, and no shell.
FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /doorward /usr/local/bin/doorward
COPY --from=build --chown=65532:65532 /data /var/lib/doorward
USER 65532:65532
WORKDIR /etc/doorward
ENV DOORWARD_SERVER__LISTEN=0.0.0.0:8080 DOORWARD_SERVER__DATA_DIR=/var/lib/doorward
EXPOSE 8080
ENTRYPOINT ["doorward"]
CMD ["serve"]
