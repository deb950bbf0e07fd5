# One image for every service and command. Any base with Python 3.11 or newer and pip will do.
ARG BASE=python:3.13-slim

FROM ${BASE} AS build
ENV UV_NO_CACHE=1 UV_COMPILE_BYTECODE=1 UV_PYTHON_DOWNLOADS=never UV_CONSTRAINT=/src/constraints.txt
WORKDIR /src
COPY pyproject.toml constraints.txt ./
# The environment sees the base's packages, so that a base can bring a torch of its own.
RUN python -m venv /opt/uv \
    && /opt/uv/bin/pip install --no-cache-dir --constraint constraints.txt uv \
    && python -m venv --without-pip --system-site-packages /opt/codriver \
    && /opt/uv/bin/uv pip install --python /opt/codriver --torch-backend cpu -r pyproject.toml
COPY README.md LICENSE ./
COPY services services
COPY examples/laptops examples/laptops
# uv leaves a lock file that anyone may write to.
RUN /opt/uv/bin/uv pip install --python /opt/codriver --no-deps . && rm -f /opt/codriver/.lock

FROM ${BASE}
COPY --from=build /opt/codriver /opt/codriver
RUN useradd --uid 1000 --user-group --home-dir /tmp --no-create-home codriver \
    && install --directory --owner codriver --group codriver /data
ENV PATH=/opt/codriver/bin:$PATH CODRIVER_DATA=/data
# A number, since Kubernetes cannot tell from a name that it is not root.
USER 1000:1000
WORKDIR /data
ENTRYPOINT ["codriver"]
CMD ["--help"]
