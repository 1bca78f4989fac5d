# From the repository's root: docker build -f deploy/Dockerfile -t vikingbot .

FROM --platform=$BUILDPLATFORM golang:1.27 AS build
WORKDIR /src
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -o /vikingbot \
    -ldflags "-s -w ${VERSION:+-X vikingbot/internal/build.Version=$VERSION}" ./cmd/vikingbot

# Not an empty image, since the exec tool needs a shell. Add what your skills use.
FROM debian:trixie-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap ca-certificates curl tini \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 vikingbot \
    && useradd --uid 10001 --gid 10001 --home-dir /var/lib/vikingbot --shell /usr/sbin/nologin vikingbot \
    && install -d -o 10001 -g 10001 -m 0700 /var/lib/vikingbot \
    && install -d /etc/vikingbot
COPY --from=build /vikingbot /usr/local/bin/vikingbot
COPY --chmod=0644 deploy/ov.yaml /etc/vikingbot/
ENV HOME=/var/lib/vikingbot OPENVIKING_CONFIG_FILE=/etc/vikingbot/ov.yaml
USER 10001:10001
WORKDIR /var/lib/vikingbot
VOLUME /var/lib/vikingbot
EXPOSE 18790
HEALTHCHECK --interval=15s --timeout=5s --start-period=1m CMD ["curl", "-fsS", "--noproxy", "*", "http://127.0.0.1:18790/readyz"]
# tini passes signals on, and reaps what commands and MCP servers leave behind.
ENTRYPOINT ["tini", "--", "vikingbot"]
CMD ["gateway"]
