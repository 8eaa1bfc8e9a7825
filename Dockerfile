# The same files as deploy/image/build packs without a container engine.
FROM debian:12 AS build
WORKDIR /source
COPY tests/lab/setup tests/lab/setup
RUN bash -c 'source tests/lab/setup && install_packages build'
COPY . .
RUN cmake -S . -B /build -G Ninja && cmake --build /build && cmake --install /build --prefix /installed --strip
RUN deploy/image/rootfs /image /installed/bin/*

FROM scratch
COPY --from=build /image /
USER 65532:65532
ENV PATH=/usr/bin
CMD ["ballast-extender"]
