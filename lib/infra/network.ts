import { Fn, Validations } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import { Construct } from 'constructs';
import { isZoneId } from '../config/aws.ts';
import { acknowledgeRule } from './nag.ts';

const REDSHIFT_PORT = 5439;

interface WorkgroupNetworkProps {
  allowFrom: string[];
  /** Zone names or zone ids. Default: the first two zones of the region. */
  availabilityZones?: string[];
}

function buildZoneProperties(availabilityZones: string[] | undefined) {
  if (!availabilityZones) return [0, 1].map((index) => ({ availabilityZone: Fn.select(index, Fn.getAzs()) }));
  return availabilityZones.map((zone) => (isZoneId(zone) ? { availabilityZoneId: zone } : { availabilityZone: zone }));
}

/**
 * The smallest network that a workgroup accepts, with no billed resource. The subnets always have an internet route,
 * so that changing `allowFrom` replaces no resource. CDK's `Vpc` is not used: its zone lookup requires AWS credentials.
 */
export class WorkgroupNetwork extends Construct {
  readonly subnetIds: string[];
  readonly securityGroupId: string;

  constructor(scope: Construct, id: string, { allowFrom, availabilityZones }: WorkgroupNetworkProps) {
    super(scope, id);
    const vpc = new ec2.CfnVPC(this, 'Vpc', {
      cidrBlock: '10.213.0.0/22',
      enableDnsHostnames: true,
      enableDnsSupport: true,
    });
    acknowledgeRule(vpc, 'VPC7', 'The VPC contains only the workgroup, which logs its own connections.');
    const vpcId = vpc.ref;
    const gatewayId = new ec2.CfnInternetGateway(this, 'Gateway').ref;
    const attachment = new ec2.CfnVPCGatewayAttachment(this, 'Attachment', { vpcId, internetGatewayId: gatewayId });
    const routeTableId = new ec2.CfnRouteTable(this, 'Routes', { vpcId }).ref;
    const route = new ec2.CfnRoute(this, 'Out', { routeTableId, gatewayId, destinationCidrBlock: '0.0.0.0/0' });
    route.node.addDependency(attachment);

    if (availabilityZones) {
      Validations.of(this).acknowledge({
        id: 'CloudFormation-Validate::W3010',
        reason: 'The user selected the zones.',
      });
    }
    this.subnetIds = buildZoneProperties(availabilityZones).map((zoneProperties, zoneIndex) => {
      const subnetId = new ec2.CfnSubnet(this, `Subnet${zoneIndex}`, {
        vpcId,
        cidrBlock: `10.213.${zoneIndex}.0/24`,
        ...zoneProperties,
      }).ref;
      new ec2.CfnSubnetRouteTableAssociation(this, `Subnet${zoneIndex}Routes`, { subnetId, routeTableId });
      return subnetId;
    });
    this.securityGroupId = new ec2.CfnSecurityGroup(this, 'Access', {
      vpcId,
      // Changing the description replaces the security group.
      groupDescription: 'SQL tools at the addresses in aws.redshift.create.allowFrom',
      // EC2 rejects duplicate rules.
      securityGroupIngress: [...new Set(allowFrom)].map((cidrIp) => ({
        cidrIp,
        ipProtocol: 'tcp',
        fromPort: REDSHIFT_PORT,
        toPort: REDSHIFT_PORT,
      })),
    }).attrGroupId;
  }
}
