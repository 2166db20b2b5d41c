# Build from the repository's root: make image

FROM rust:1.95-bookworm AS build
RUN apt-get update && apt-get install --yes --no-install-recommends libclang-dev
WORKDIR /source
COPY . .
ARG PROFILE=release
# The caches keep RocksDB, which takes most of the first build's time.
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/source/target,id=blackboard-target,sharing=locked \
    cargo build --locked --profile $PROFILE --package blackboard-node --package blackboard-cli && \
    install -D --strip --target-directory /programs \
      target/$PROFILE/blackboard-node target/$PROFILE/blackboard

FROM debian:bookworm-slim
COPY --from=build /programs /usr/local/bin
RUN install --directory --owner 65532 --group 65532 /var/lib/blackboard
USER 65532:65532
# Below the volume's root, which may hold lost+found and which others may be able to read.
ENV BLACKBOARD_NODE_DATA=/var/lib/blackboard/node
EXPOSE 7464 7484 7504
CMD ["blackboard-node"]
