# From the repository's root: docker build --file deploy/Dockerfile --tag wornpath .
FROM python:3.14-slim

ENV PATH=/opt/wornpath/bin:$PATH
ENV UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1
RUN python -m venv /opt/wornpath && pip install --no-cache-dir uv
COPY . /opt/source
RUN uv pip install --python /opt/wornpath --constraint /opt/source/requirements.lock "/opt/source[aws]"

RUN install -d -o 10001 /var/lib/wornpath /var/cache/wornpath
USER 10001:10001

# numba would otherwise compile for the processor that builds the image, and again on any other.
ENV NUMBA_CACHE_DIR=/var/cache/wornpath NUMBA_CPU_NAME=generic
RUN python /opt/source/deploy/compile_kernels.py

ENV WORNPATH_DATA_DIR=/var/lib/wornpath WORNPATH_HOST=0.0.0.0
VOLUME /var/lib/wornpath
EXPOSE 6066
HEALTHCHECK --interval=5s --start-period=2m \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:6066/readyz')"]
ENTRYPOINT ["wornpath"]
CMD ["worker"]
