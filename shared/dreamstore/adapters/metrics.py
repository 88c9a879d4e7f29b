"""Where counts go: to CloudWatch through the log, or nowhere."""

from dreamstore.ports.metrics import Metric

NAMESPACE = "Dreamstore"


class NoMetrics:
    """Whatever raises a metric also logs a line, which is enough on one machine."""

    def add(self, metric: Metric, value: float = 1) -> None:
        pass


class CloudWatchMetrics:
    """Each count is written at once, so none is lost when a function times out."""

    def __init__(self, service: str) -> None:
        self._service = service

    def add(self, metric: Metric, value: float = 1) -> None:
        from aws_lambda_powertools.metrics import EphemeralMetrics, MetricUnit

        metrics = EphemeralMetrics(namespace=NAMESPACE, service=self._service)
        metrics.add_metric(metric.value, MetricUnit.Seconds if metric.endswith("Seconds") else MetricUnit.Count, value)
        metrics.flush_metrics()
