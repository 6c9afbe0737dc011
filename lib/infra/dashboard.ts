import { Duration } from 'aws-cdk-lib';
import { AlarmStatusWidget, Dashboard, GraphWidget, type IMetric, LogQueryWidget } from 'aws-cdk-lib/aws-cloudwatch';
import type { Construct } from 'constructs';
import type { MetricName } from '../runtimes/aws/names.ts';
import type { Alerts } from './alerts.ts';
import type { PipelineFunction } from './function.ts';

const GRAPH_PERIOD = Duration.days(1);

const ERROR_METRIC_NAMES: MetricName[] = [
  'Failures',
  'SignInFailures',
  'StalledProperties',
  'ExpiringDays',
  'ParkedDeliveries',
  'WarehouseErrors',
];

const createGraph = (title: string, metrics: IMetric[]) =>
  new GraphWidget({ title, left: metrics, width: 8, leftYAxis: { min: 0, showUnits: false } });

export function createDashboard(scope: Construct, alerts: Alerts, functions: PipelineFunction[]): Dashboard {
  function createPipelineGraph(title: string, metricNames: MetricName[]): GraphWidget {
    const metrics = metricNames.map((metricName) => alerts.createMetric(metricName, GRAPH_PERIOD));
    return createGraph(title, metrics);
  }

  function createLambdaGraph(title: string, metricName: string): GraphWidget {
    const metrics = functions.map(({ lambda, node }) =>
      lambda.metric(metricName, { period: GRAPH_PERIOD, statistic: 'Sum', label: node.id }),
    );
    return createGraph(title, metrics);
  }

  return new Dashboard(scope, 'Dashboard', {
    defaultInterval: Duration.days(14),
    widgets: [
      [new AlarmStatusWidget({ title: 'Alarms', alarms: alerts.alarms, width: 24 })],
      [
        createPipelineGraph('Accounts synced', ['SuccessfulRuns']),
        createPipelineGraph('Rows', ['RowsDelivered', 'RowsLoaded']),
        createPipelineGraph('Requests to Google', ['GoogleRequests']),
      ],
      [
        createPipelineGraph('Pipeline errors', ERROR_METRIC_NAMES),
        createLambdaGraph('Lambda errors', 'Errors'),
        createLambdaGraph('Lambda throttles', 'Throttles'),
      ],
      [
        new LogQueryWidget({
          title: 'Latest failures',
          width: 24,
          logGroupNames: functions.map(({ logGroup }) => logGroup.logGroupName),
          queryLines: [
            'filter level = "ERROR"',
            'fields @timestamp, accountId, failure.property, failure.message, failure.fix',
            'sort @timestamp desc',
            'limit 50',
          ],
        }),
      ],
    ],
  });
}
