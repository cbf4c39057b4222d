FROM python:3.14 AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/panguan \
 && /opt/panguan/bin/pip install --no-cache-dir -c requirements-dev.txt ".[fast,postgres,redis]"

FROM python:3.14-slim
COPY --from=build /opt/panguan /opt/panguan
ENV PATH=/opt/panguan/bin:$PATH
RUN useradd --create-home panguan && install -d -o panguan /data
USER panguan
WORKDIR /data
VOLUME /data
EXPOSE 5000
HEALTHCHECK CMD ["python", "-c", "from urllib.request import urlopen; urlopen('http://127.0.0.1:5000/healthz')"]
ENTRYPOINT ["panguan"]
CMD ["serve", "--host", "0.0.0.0"]
