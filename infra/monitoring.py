"""Alarms, the topic that they notify, and the dashboard."""

from aws_cdk import Aws, Duration
from aws_cdk import aws_apigatewayv2 as gateway
from aws_cdk import aws_cloudwatch as cloudwatch
from aws_cdk import aws_iam as iam
from aws_cdk import aws_sns as sns
from aws_cdk.aws_cloudwatch_actions import SnsAction
from aws_cdk.aws_sns_subscriptions import EmailSubscription
from constructs import Construct

from dreamstore.adapters.metrics import NAMESPACE
from dreamstore.ports.metrics import Metric
from infra.environments import Environment
from infra.workflows import Background

_PERIOD = Duration.minutes(5)
_BACKLOG_SECONDS = 600


class Monitoring(Construct):
    def __init__(
        self, scope: Construct, environment: Environment, api: gateway.HttpApi, background: Background
    ) -> None:
        super().__init__(scope, "Monitoring")
        self._prefix = environment.prefix
        self.topic = self._topic(environment.alarm_email)
        server_errors = api.metric_server_error(period=_PERIOD, statistic="Sum")
        backlog = self._own(Metric.INDEX_BACKLOG_SECONDS)
        alarms = [
            self._alarm("ServerErrors", "The API is answering with 5xx.", server_errors, 5),
            self._alarm("FailedTasks", "An extraction task or a Dream failed.", self._own(Metric.FAILED_TASKS), 1),
            *(
                self._alarm(f"Failed-{name}", "A stage used up its retries.", machine.metric_failed(), 1)
                for name, machine in background.machines.items()
            ),
            self._alarm("AuditFailures", "A request was not audited.", self._own(Metric.AUDIT_FAILURES), 1),
            # Every sweep reports the backlog, so silence means that sweeps have stopped.
            self._alarm("IndexBacklog", "The index is behind, or no sweep runs.", backlog, _BACKLOG_SECONDS, True),
        ]
        graphs: dict[str, list[cloudwatch.IMetric]] = {
            "Requests": [api.metric_count(statistic="Sum"), api.metric_client_error(statistic="Sum"), server_errors],
            "Latency": [api.metric_latency(statistic=statistic, label=statistic) for statistic in ("p50", "p99")],
            "Workflows started": [machine.metric_started(label=name) for name, machine in background.machines.items()],
            "Workflows failed": [machine.metric_failed(label=name) for name, machine in background.machines.items()],
            "Index backlog": [backlog],
            "Faults": [self._own(metric) for metric in Metric if metric is not Metric.INDEX_BACKLOG_SECONDS],
        }
        cloudwatch.Dashboard(
            self,
            "Dashboard",
            dashboard_name=f"{self._prefix}-{Aws.REGION}",  # Dashboards of all regions share one set of names.
            widgets=[
                [cloudwatch.AlarmStatusWidget(alarms=alarms, width=24, height=2)],
                [cloudwatch.GraphWidget(title=title, left=metrics, width=8) for title, metrics in graphs.items()],
            ],
        )

    def _topic(self, email: str | None) -> sns.Topic:
        topic = sns.Topic(self, "Alarms", enforce_ssl=True)
        topic.add_to_resource_policy(
            iam.PolicyStatement(
                principals=[iam.ServicePrincipal("cloudwatch.amazonaws.com")],
                actions=["sns:Publish"],
                resources=[topic.topic_arn],
                conditions={"StringEquals": {"aws:SourceAccount": Aws.ACCOUNT_ID}},
            )
        )
        if email:
            topic.add_subscription(EmailSubscription(email))
        return topic

    def _own(self, metric: Metric) -> cloudwatch.Metric:
        return cloudwatch.Metric(
            namespace=NAMESPACE,
            metric_name=metric.value,
            dimensions_map={"service": self._prefix},
            statistic="Maximum" if metric.endswith("Seconds") else "Sum",
            period=_PERIOD,
        )

    def _alarm(
        self, name: str, meaning: str, metric: cloudwatch.IMetric, threshold: int, steady: bool = False
    ) -> cloudwatch.Alarm:
        missing = cloudwatch.TreatMissingData
        alarm = cloudwatch.Alarm(
            self,
            name,
            alarm_name=f"{self._prefix}-{name}",
            alarm_description=meaning,
            metric=metric,
            threshold=threshold,
            evaluation_periods=2 if steady else 1,
            treat_missing_data=missing.BREACHING if steady else missing.NOT_BREACHING,
        )
        alarm.add_alarm_action(SnsAction(self.topic))
        return alarm
