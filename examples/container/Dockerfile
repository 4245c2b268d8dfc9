# The greeter example, alone in an image. From the project's root:
#
#   docker build --file examples/container/Dockerfile --tag greeter .
#   docker run --publish 50051:50051 --cpus 2 --memory 256m greeter

FROM debian:12 AS build
COPY . /src
WORKDIR /src
RUN bash -c '. tools/lib/packages.sh && need_packages "${build_packages[@]}" ca-certificates && build_preset demo greeter'
RUN bash examples/container/gather.sh build/demo/bin/greeter /image

FROM scratch
COPY --from=build /image /
USER 65534:65534
ENV MT_LISTEN=0.0.0.0:50051 MT_LOG_FORMAT=json
EXPOSE 50051
# No shell and no init: the server is PID 1, and gets the signals.
ENTRYPOINT ["/greeter"]
