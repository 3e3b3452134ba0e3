# From the project's folder: docker build -f deploy/image/Dockerfile -t streambayes:0.1.0 .
FROM python:3.15.1-slim-trixie AS base
# Loops compiled for the build machine's own CPU would be compiled again on every other kind.
ENV PATH=/opt/streambayes/bin:$PATH \
    NUMBA_CPU_NAME=generic \
    OPENBLAS_NUM_THREADS=1

FROM base AS build
WORKDIR /source
COPY . .
RUN python -m venv --without-pip /opt/streambayes
RUN pip --python /opt/streambayes/bin/python install --no-cache-dir --only-binary :all: --constraint constraints.txt .
RUN install -m 755 deploy/image/start deploy/image/traffic.py /opt/streambayes/bin/
RUN NUMBA_CACHE_DIR=/opt/streambayes/loops python deploy/image/warm.py

FROM base
COPY --from=build /opt/streambayes /opt/streambayes
ENV NUMBA_CACHE_DIR=/tmp/loops \
    STREAMBAYES_METRICS_HOST=0.0.0.0
USER 10001:10001
EXPOSE 9464
ENTRYPOINT ["start"]
CMD ["run"]
