# One image for both services and the gateway. Build it from the repository's root.
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS build
RUN python3 -m venv --without-pip /opt/indicant && python3 -m venv /opt/installer
ENV INSTALL="/opt/installer/bin/pip --python /opt/indicant/bin/python install --no-cache-dir --no-deps"
COPY deploy/requirements.txt /source/
RUN $INSTALL --require-hashes --only-binary :all: --requirement /source/requirements.txt \
    && rm -r $(find /opt/indicant -type d -name tests -prune)
COPY . /source
RUN $INSTALL /source

FROM ${BASE}
COPY --from=build /opt/indicant /opt/indicant
# The server listens beyond the container's loopback, so it starts only with authentication or the setting to go without.
ENV PATH=/opt/indicant/bin:$PATH \
    INDICANT_HOST=0.0.0.0 \
    INDICANT_HEALTH_PORT=50050 \
    INDICANT_METRICS_PORT=9090 \
    OPENBLAS_NUM_THREADS=1
USER 10001:10001
EXPOSE 50051 50052
HEALTHCHECK --interval=10s --timeout=8s --start-period=60s CMD ["python", "-m", "service_runtime.probe"]
CMD ["indicant", "serve"]
