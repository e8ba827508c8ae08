# docker build -t staghorn .    With --build-arg STAGHORN_GPU=1 the image holds the GPU build and CUDA.
FROM golang:1.27-trixie AS build
ARG STAGHORN_GPU=0
RUN apt-get update && apt-get install --yes --no-install-recommends python3-pip libhdf5-dev libtiff-dev libheif-dev
WORKDIR /src
COPY . .
RUN make install PREFIX=/opt/staghorn

FROM debian:trixie-slim
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates libhdf5-310 \
    libtiff6 libheif1 libheif-plugin-libde265 libheif-plugin-dav1d \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 staghorn && install -d -o staghorn /work
COPY --from=build /opt/staghorn /usr/local
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER staghorn
WORKDIR /work
EXPOSE 8500 8501
ENTRYPOINT ["staghorn"]
