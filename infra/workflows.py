"""Background work: a state machine for each workflow, and the schedule that picks up what was dropped."""

from collections.abc import Mapping

from aws_cdk import Duration
from aws_cdk import aws_events as events
from aws_cdk import aws_events_targets as targets
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_stepfunctions as sfn
from aws_cdk import aws_stepfunctions_tasks as tasks
from constructs import Construct

from dreamstore.api.workflows import WORKFLOWS
from dreamstore.jobs.workflow import (
    FIRST_RETRY_SECONDS,
    RETRIES,
    RETRY_BACKOFF,
    STAGE_SECONDS,
    Outcome,
    Stage,
    Workflow,
)
from infra.access import SWEEPER, all_stages, of_stage
from infra.compute import Functions
from infra.environments import Environment
from infra.findings import accept

FUNCTION_SECONDS = STAGE_SECONDS + 30
THROTTLED_RETRIES = 12

_THROTTLED = "Lambda.TooManyRequestsException"


class Background(Construct):
    def __init__(self, scope: Construct, environment: Environment, functions: Functions) -> None:
        super().__init__(scope, "Background")
        stages = {
            stage: functions.add(
                f"stage-{stage.name}",
                f"stages.{stage.name}",
                of_stage(stage),
                FUNCTION_SECONDS,
                environment.model_concurrency if stage.calls_models else None,
            )
            for stage in all_stages()
        }
        self.machines = {name: _Machine(self, environment, each, stages).machine for name, each in WORKFLOWS.items()}
        self.sweeper = functions.add("sweep", "stages.sweep", SWEEPER, FUNCTION_SECONDS)
        self.sweeper.configure_async_invoke(retry_attempts=0, max_event_age=Duration.minutes(1))  # Another is coming.
        events.Rule(
            self,
            "Sweep",
            schedule=events.Schedule.rate(Duration.minutes(1)),
            targets=[targets.LambdaFunction(self.sweeper)],
        )


class _Machine(Construct):
    def __init__(
        self, scope: Construct, environment: Environment, workflow: Workflow, stages: Mapping[Stage, lambda_.Function]
    ) -> None:
        super().__init__(scope, workflow.name)
        self._functions = stages
        ended = sfn.Succeed(self, "Ended")
        self._left = sfn.Succeed(self, "Left for the sweeper")
        failed = sfn.Fail(self, "Failed", error="StageFailed")
        on_failure = self._loop(workflow.give_up, failed, failed, failed) if workflow.give_up else failed
        first: sfn.State = ended
        for stage in reversed(workflow.stages):
            first = self._loop(stage, first, ended, on_failure)

        # CDK would also let the role invoke every version and alias of each function.
        invoking = iam.PolicyStatement(
            actions=["lambda:InvokeFunction"], resources=[stages[stage].function_arn for stage in workflow.all_stages]
        )
        role = iam.Role(
            self,
            "Role",
            assumed_by=iam.ServicePrincipal("states.amazonaws.com"),
            inline_policies={"stages": iam.PolicyDocument(statements=[invoking])},
        )
        self.machine = sfn.StateMachine(
            self,
            "Machine",
            state_machine_name=f"{environment.prefix}-{workflow.name}",
            definition_body=sfn.DefinitionBody.from_chainable(first),
            role=role.without_policy_updates(),
        )
        accept(self.machine, "SF1", "A Standard workflow keeps its own history for 90 days, and each stage logs.")
        accept(self.machine, "SF2", "X-Ray would add to every cold start; a job's id ties its log lines together.")

    def _loop(self, stage: Stage, on_done: sfn.State, on_stop: sfn.State, on_failure: sfn.State) -> sfn.State:
        """Run a stage for as long as it answers "again"."""
        task = tasks.LambdaInvoke(
            self,
            stage.name,
            lambda_function=self._functions[stage],
            payload_response_only=True,
            retry_on_service_exceptions=False,
        )
        first_pause = Duration.seconds(FIRST_RETRY_SECONDS)
        # Waiting for a free function is no fault of the job's, so it never makes the job fail.
        task.add_retry(
            errors=[_THROTTLED],
            interval=first_pause,
            backoff_rate=RETRY_BACKOFF,
            max_attempts=THROTTLED_RETRIES,
            max_delay=Duration.seconds(10),
            jitter_strategy=sfn.JitterType.FULL,
        )
        task.add_catch(self._left, errors=[_THROTTLED], result_path=sfn.JsonPath.DISCARD)
        task.add_retry(errors=[sfn.Errors.ALL], interval=first_pause, backoff_rate=RETRY_BACKOFF, max_attempts=RETRIES)
        task.add_catch(on_failure, errors=[sfn.Errors.ALL], result_path=sfn.JsonPath.DISCARD)
        choice = sfn.Choice(self, f"After {stage.name}")
        choice.when(sfn.Condition.string_equals("$.outcome", Outcome.AGAIN.value), task)
        choice.when(sfn.Condition.string_equals("$.outcome", Outcome.DONE.value), on_done)
        task.next(choice.otherwise(on_stop))
        return task
