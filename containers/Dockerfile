# docker build -f containers/Dockerfile -t noisebench .
ARG BASE_IMAGE=python:3.11-bookworm
FROM ${BASE_IMAGE}

# The libraries have a layer of their own, so that editing noisebench does not reinstall them.
# The pattern matches plugins/requirements.txt if there is one, and nothing otherwise.
COPY containers/install.sh containers/requirements.txt /opt/image-recipe/
COPY containers/install.sh plugins/requirements.tx[t] /opt/image-recipe/plugins/
ARG NOISEBENCH_TORCH_INDEX
RUN cd /opt/image-recipe && \
    env ${NOISEBENCH_TORCH_INDEX:+PIP_EXTRA_INDEX_URL=$NOISEBENCH_TORCH_INDEX} \
    sh install.sh requirements.txt plugins/requirements.txt

COPY . /opt/noisebench
RUN /opt/image-venv/bin/pip install --no-cache-dir --disable-pip-version-check --quiet \
    --no-deps /opt/noisebench

# What a run's provenance calls this image.
ARG IMAGE_NAME=noisebench
# With `docker run --user`, the user has neither a name nor a home in the image.
ENV PATH=/opt/image-venv/bin:$PATH \
    NOISEBENCH_IMAGE=docker:${IMAGE_NAME} \
    USER=noisebench \
    HOME=/work
WORKDIR /work
EXPOSE 8501
ENTRYPOINT ["noisebench"]
CMD ["--help"]
