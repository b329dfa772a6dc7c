FROM debian:bookworm-slim

# espeak-ng speaks in the simulation; PortAudio opens microphones.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends python3-venv espeak-ng libportaudio2 \
    && rm -rf /var/lib/apt/lists/*

# PyPI's own torch for Linux would bring several GB of CUDA.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
RUN python3 -m venv /opt/cell \
    && /opt/cell/bin/pip install --no-cache-dir --index-url "$TORCH_INDEX" torch==2.13.0+cpu

COPY . /src
RUN /opt/cell/bin/pip install --no-cache-dir /src \
    && useradd --create-home --uid 1000 cell \
    && install -d -o cell -g cell -m 700 /memory

ENV PATH=/opt/cell/bin:$PATH NUMBA_CACHE_DIR=/home/cell/.cache/numba
ENV OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1 NUMBA_NUM_THREADS=1 OPENCV_FOR_THREADS_NUM=1
USER cell
WORKDIR /memory
CMD ["cell", "--help"]
