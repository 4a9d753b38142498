# It starts only once it is told whom it serves: set STEERBOARD_DEMO=1, or the variables for sign-in. See docs/hosting.md.
FROM python:3.11-slim-bookworm

# LightGBM needs OpenMP, and the offline report's charts need a font.
RUN apt-get update \
    && apt-get install -y --no-install-recommends libgomp1 fonts-dejavu-core \
    && rm -rf /var/lib/apt/lists/*

RUN --mount=type=bind,target=/source pip install --no-cache-dir "/source[postgres]"

# A Hugging Face Space runs as user 1000.
RUN useradd --create-home --uid 1000 steerboard && install -d -o steerboard /data
USER steerboard
WORKDIR /home/steerboard
ENV STEERBOARD_HOME=/data/home HF_HOME=/data/models

EXPOSE 8501
HEALTHCHECK --start-period=60s CMD ["python", "-c", "import urllib.request as web; web.urlopen('http://127.0.0.1:8501/api/ready', timeout=10)"]
CMD ["steerboard", "serve", "--host", "0.0.0.0", "--port", "8501"]
